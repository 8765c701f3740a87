/* The nodes of an embedding's graph and the metric between them: the points themselves, their projections on their
 * clouds' flats (the review, eqs. 6, 7), or the clouds' means under the Mahalanobis distance (eq. 4). */
#ifndef CORE_EMBED_SPACE_H
#define CORE_EMBED_SPACE_H

#include "core/embed/local_models.h"
#include "core/manifold/neighbours.h"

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
