/* A table of points in clouds, and a model of each cloud with its parameters chosen from all of them. */
#ifndef CORE_EMBED_LOCAL_MODELS_H
#define CORE_EMBED_LOCAL_MODELS_H

#include "core/manifold/cloud.h"
#include "core/manifold/mahalanobis.h"

#include <stdint.h>

struct point_set {
    struct matrix points;
    size_t cloud_count; /* 0 if the points have no clouds */
    uint32_t *cloud;    /* of each point; no cloud is empty */
    size_t merged;      /* rows that repeated another; see distinct.h */
    uint32_t *point_of_row;
};

enum metric_kind { METRIC_EUCLIDEAN, METRIC_MAHALANOBIS, METRIC_PSEUDO_INVERSE, METRIC_LOCAL_PCA };

/* Each array has an entry per cloud. */
struct local_models {
    struct cloud *flats;         /* for local PCA */
    struct mahalanobis *metrics; /* for the two Mahalanobis distances, */
    struct matrix means;         /* with these */
    size_t rank;                 /* of the flats or pseudo-inverses */
};

/* With a rank of 0, it is read from the largest drop in the clouds' principal variances. */
bool local_models_fit(struct pool *pool, const struct point_set *set, enum metric_kind kind, size_t rank,
                      struct local_models *models, struct error *err);

#endif
