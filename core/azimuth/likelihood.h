/* The evidence that a sound came from each local class (the review, eq. 8).
 *
 * A class is a Gaussian with a variance per cell. Its evidence is the log of the odds that it gives the sound against
 * a stranger, added over the cells. Each cell weighs for itself whether it is as clean as the calibration, holds a
 * fainter copy of the class under noise, or holds nothing of it. So no caller says what kind of sound it has, and a
 * ruined band costs little. Nothing here allocates. */
#ifndef CORE_AZIMUTH_LIKELIHOOD_H
#define CORE_AZIMUTH_LIKELIHOOD_H

#include "core/azimuth/model.h"

/* What is known of a sound, whatever its stretch. */
struct hearing {
    struct spectrum spectrum;
    double seconds, bandwidth_hz;
};

/* Some of a model's classes, a column each. */
struct class_table {
    struct matrix means;               /* dimensions x classes */
    struct matrix energies, variances; /* cells x classes */
};

struct class_table class_table_new(struct pool *pool, const struct model *model, size_t classes);

/* Copies count classes, every stride-th from first on, into the table's first columns, and returns those. The last
 * class is followed by class 0. */
struct class_table class_table_fill(struct class_table table, const struct model *model, size_t first, size_t stride,
                                    size_t count);

/* From the FEATURES values to the model's scaled ones, for its first cells. Returns how many dimensions those have. */
size_t likelihood_scale(const struct model *model, const float *features, size_t cells, float *scaled);

/* Fills evidence, in nats, for each column of the table. */
void likelihood_evidence(const struct model *model, const struct hearing *hearing, const float *scaled,
                         struct class_table table, float *evidence);

/* The evidence that a calibration take from a class's direction should bring, over the band that the sound has. It is
 * less between the clouds than at them. */
double likelihood_expected(const struct model *model, const struct hearing *hearing, size_t class_index);

#endif
