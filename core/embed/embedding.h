/* The diffusion map of any set of points, with its parameters chosen from them. */
#ifndef CORE_EMBED_EMBEDDING_H
#define CORE_EMBED_EMBEDDING_H

#include "core/manifold/diffusion.h"
#include "core/manifold/mahalanobis.h"

#include <stdint.h>

/* The nodes of an embedding's graph and the metric between them: the points themselves, their projections on their
 * clouds' flats (the review, eqs. 6, 7), or the clouds' means under the Mahalanobis distance (eq. 4). */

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

/* A member that is marked "or 0" or "or NaN" is then chosen from the points; the embedding's copy holds the choice. */
struct embedding_config {
    enum metric_kind metric;
    size_t rank;       /* or 0 */
    size_t neighbours; /* or 0 */
    double scale;      /* or NaN, which also widens the kernel where points are sparse */
    double alpha;
    size_t dimensions; /* or 0 */
    double time;       /* or NaN */
};

struct embedding {
    struct embedding_config config;
    struct space space;
    struct graph graph; /* its distances are divided by the larger widening of their two ends */
    struct components parts;
    float *widening; /* of the scale, at each node */
    bool widens;     /* or else the scale was given, and holds everywhere */
    float *divisors; /* of the density normalisation */
    struct diffusion_map map;
    size_t gap;             /* the number of dimensions before the spectral gap */
    size_t void_dimensions; /* asked for, but past the spectrum's zero, and so not counted in the config */
};

/* The first step: the graph, which is all that the walk's non-local filter needs. The set is borrowed. */
bool embedding_build_graph(struct pool *pool, const struct point_set *set, const struct embedding_config *config,
                           struct embedding *embedding, struct error *err);

/* The second: the map. A graph that falls into parts is refused, with an account of them. */
bool embedding_build_map(struct pool *pool, struct embedding *embedding, struct error *err);

/* Eqs. 8, 9: the eigenvectors at any points, config.dimensions for each. strays counts the points that lie far from
 * every node, and whose place therefore means little. */
bool embedding_extend(struct pool *pool, const struct embedding *embedding, struct matrix points, struct matrix *psi,
                      size_t *strays, struct error *err);

#endif
