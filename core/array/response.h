/* The channels' response to sound from any direction, between the model's nodes and above its plane. */
#ifndef CORE_ARRAY_RESPONSE_H
#define CORE_ARRAY_RESPONSE_H

#include "core/array/model.h"

struct direction {
    double azimuth_deg;
    /* How far the channels differ, as a share of what the calibration found. It is the cosine of the elevation: 1 in
     * the plane and 0 overhead. Warmer air, in which sound is faster, lessens it in the same way. */
    double spread;
};

/* exp(-2 pi i f delay) at each bin. */
void response_of_delay(double delay_s, float *re, float *im);

/* As the channels hear it. */
void response_raw(const struct array_model *model, struct direction direction, struct channel_spectra *response);

/* Whitened, and of length 1 in each bin. */
void response_white(const struct array_model *model, struct direction direction, struct channel_spectra *response);

#endif
