/* From the evidence for a run of classes to an azimuth: the extension (the review, eqs. 8, 9) places the sound on the
 * diffusion map, and the pivot calibration turns that place into an angle. Nothing here allocates. */
#ifndef CORE_RIPPLE_PEAK_H
#define CORE_RIPPLE_PEAK_H

#include "core/ripple/model.h"

enum { PEAK_MOST_CLASSES = 192 };

struct peak {
    double azimuth_deg;
    double spread_deg;            /* of the whole run's likelihood about that azimuth */
    double displacement_deg;      /* see displacement.h */
    double calibration_sigma_deg; /* negative if nothing was calibrated there */
    size_t likeliest_class;
    double evidence, expected; /* nats; see likelihood.h */
};

/* Extends within the highest peak of count classes from first on, which wrap round. Leaves expected and
 * displacement_deg alone. */
void peak_resolve(const struct model *model, size_t first, size_t count, const float *evidence, struct peak *peak);

/* Evidence over the root of what was to be expected. Chance matches reach about the same strength at every class. */
double peak_strength(const struct peak *peak);

/* About 1 for sound that matches as well as the calibration's own; 0 for a stranger. */
double peak_fit(const struct model *model, const struct peak *peak);

/* How much the azimuth would vary from one sound to the next, as cross-validation found it to follow from the spread.
 */
double peak_noise_deg(const struct model *model, const struct peak *peak);

/* The standard deviation of the azimuth: that noise, the pivot calibration's and the displacement's. */
double peak_sigma_deg(const struct model *model, const struct peak *peak);

/* The sigma past which an answer is of no use: half a step, or 2.5 degrees if that is more. */
double peak_most_sigma_deg(double step_deg);

/* Whether the peak is strong enough to be believed. */
bool peak_is_credible(const struct model *model, const struct peak *peak);

#endif
