/* The evidence that a sound came from each local class (the review, eq. 8).
 *
 * A class is a Gaussian with a variance per cell. Its evidence is the log of the odds that it gives the sound against
 * a stranger, added over the cells. Each cell weighs for itself whether it is as clean as the calibration, holds a
 * fainter copy of the class under noise, or holds nothing of it. So no caller says what kind of sound it has, and a
 * ruined band costs little. Nothing here allocates. */
#ifndef CORE_RIPPLE_LIKELIHOOD_H
#define CORE_RIPPLE_LIKELIHOOD_H

#include "core/ripple/class_table.h"

/* What is known of a sound, whatever its stretch. */
struct hearing {
    struct spectrum spectrum;
    double seconds, bandwidth_hz;
};

/* From the FEATURES values to the model's scaled ones, for its first cells. Returns how many dimensions those have. */
size_t likelihood_scale(const struct ripple_model *model, const float *features, size_t cells, float *scaled);

/* Of a sound's scaled features in one of the model's cells. */
struct cell_power {
    float energy;   /* their squared length */
    float noise;    /* the variance of each that a clean sound of this length would have */
    float variance; /* of each, as they stand, drawn a little towards the usual */
};

struct cell_power likelihood_cell_power(const struct ripple_model *model, const struct hearing *hearing, size_t cell,
                                        const float *in_cell);

/* Fills evidence, in nats, for each column of the table. */
void likelihood_evidence(const struct ripple_model *model, const struct hearing *hearing, const float *scaled,
                         struct class_table table, float *evidence);

/* The evidence that white noise from a class's direction should bring, with the band and the length of the sound. It is
 * less between the clouds than at them. */
double likelihood_expected(const struct ripple_model *model, const struct hearing *hearing, size_t class_index);

#endif
