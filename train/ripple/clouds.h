/* The clouds' means and the Mahalanobis metric between them (the review, eq. 4).
 *
 * A few takes cannot give a covariance in a thousand dimensions, so all clouds share one: a noise variance per cell. */
#ifndef TRAIN_RIPPLE_CLOUDS_H
#define TRAIN_RIPPLE_CLOUDS_H

#include "core/ripple/model.h"
#include "train/ripple/excerpts.h"

struct clouds {
    bool differ; /* from each other by more than noise. If not, only fault is of use */
    struct error fault;
    double bandwidth_hz;
    float centre[FEATURES], scale[FEATURES]; /* as in struct ripple_model */
    struct ripple_cell cells[CELLS];         /* those in which directions differ by more than noise */
    size_t cell_count;
    double take_seconds; /* the median excerpt's */
    struct matrix means; /* of scaled features, a row for each of the corpus's clouds */
    size_t *takes;       /* usable excerpts in each; a cloud with none has no mean */
};

/* Scales the excerpts' features in place. Those that do not belong in their clouds become unusable. */
bool clouds_measure(struct pool *pool, struct excerpts *excerpts, double bandwidth_hz, struct clouds *clouds,
                    struct error *err);

/* After the excerpts have changed. The means stay where they are in memory. */
void clouds_measure_again(struct excerpts *excerpts, struct clouds *clouds);

/* Whether late echoes tell directions apart in several bands. */
bool clouds_are_reverberant(const struct clouds *clouds);

/* Between two rows of scaled features, such that two excerpts from one place are about 1 apart. */
float clouds_distance(const struct clouds *clouds, const float *one, const float *other);

#endif
