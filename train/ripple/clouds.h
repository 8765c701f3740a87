/* The clouds' means and the Mahalanobis metric between them (the review, eq. 4).
 *
 * A few takes cannot give a covariance in a thousand dimensions, so all clouds share one: a noise variance per cell. */
#ifndef TRAIN_RIPPLE_CLOUDS_H
#define TRAIN_RIPPLE_CLOUDS_H

#include "core/ripple/model.h"
#include "train/corpus.h"
#include "train/suspects.h"

struct clouds {
    float centre[FEATURES], scale[FEATURES]; /* as in struct ripple_model */
    struct ripple_cell cells[CELLS];         /* those in which directions differ by more than noise */
    size_t cell_count;
    double take_seconds, take_level_dbfs; /* medians */
    struct matrix means;                  /* of scaled features, a row for each of the corpus's clouds */
    size_t *takes;                        /* usable ones in each; a cloud with none has no mean */
};

/* Scales the corpus's features in place. Takes that do not belong in their clouds become suspects, and unusable. */
bool clouds_measure(struct pool *pool, struct corpus *corpus, struct suspects *suspects, struct clouds *clouds,
                    struct error *err);

/* Whether the room rings: echoes later than 28 ms tell directions apart in several bands. */
bool clouds_ring(const struct clouds *clouds);

/* Between two clouds' means, scaled so that two takes from one place are about 1 apart. */
float clouds_distance(const struct clouds *clouds, size_t one, size_t other);

#endif
