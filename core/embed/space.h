/* The nodes of an embedding's graph and the metric between them: the points themselves, their projections on their
 * clouds' flats (the review, eqs. 6, 7), or the clouds' means under the Mahalanobis distance (eq. 4). */
#ifndef CORE_EMBED_SPACE_H
#define CORE_EMBED_SPACE_H

#include "core/manifold/mahalanobis.h"
#include "core/manifold/neighbours.h"

#include <stdint.h>

struct point_set {
    struct matrix points;
    size_t cloud_count; /* 0 if the points have no clouds */
    uint32_t *cloud;    /* of each point; no cloud is empty */
    size_t merged;      /* rows that repeated another; see point_set_merge_equal */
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

/* Removes each row that repeats an earlier one, in its numbers and its cloud, and notes that in the set. Many copies of
 * a point would fill each other's lists of neighbours, and so cut the graph. */
bool point_set_merge_equal(struct pool *pool, struct point_set *set, struct error *err);

/* The rows that the set had before, and the point that each has become. */
static inline size_t point_set_rows(const struct point_set *set)
{
    return set->points.rows + set->merged;
}

static inline size_t point_set_point_of(const struct point_set *set, size_t row)
{
    return set->merged ? set->point_of_row[row] : row;
}

struct space {
    struct point_set set; /* borrowed */
    struct local_models models;
    struct matrix nodes;
    struct neighbours around; /* of each cloud, if those are the nodes */
};

/* most_neighbours is the largest count that space_neighbours will be asked for. */
bool space_build(struct pool *pool, const struct point_set *set, enum metric_kind kind, size_t rank,
                 size_t most_neighbours, struct space *space, struct error *err);

/* Whether the nodes are the clouds, and not the points. */
static inline bool space_of_clouds(const struct space *space)
{
    return space->models.metrics != NULL;
}

/* Each node's nearest other nodes. */
bool space_neighbours(struct pool *pool, const struct space *space, size_t count, struct neighbours *found,
                      struct error *err);

/* Each point's nearest nodes. A point takes the local model of the nearest of the set's own points. */
bool space_nearest_nodes(struct pool *pool, const struct space *space, struct matrix points, size_t count,
                         struct neighbours *found, struct error *err);

#endif
