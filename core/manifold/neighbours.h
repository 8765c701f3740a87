/* Lists of nearest neighbours, under any metric. Results belong to the pool that is passed, here and in all of
 * core/manifold. */
#ifndef CORE_MANIFOLD_NEIGHBOURS_H
#define CORE_MANIFOLD_NEIGHBOURS_H

#include "core/matrix.h"

#include <stdint.h>

struct neighbour {
    uint32_t index;
    float squared_distance;
};

struct neighbours {
    size_t rows, count;
    struct neighbour *lists; /* rows x count, each nearest first */
};

static inline struct neighbour *neighbours_row(const struct neighbours *neighbours, size_t row)
{
    return neighbours->lists + row * neighbours->count;
}

/* Under any metric: start with empty lists, offer candidates in any order, each once, and then sort. */
bool neighbours_start(struct pool *pool, size_t rows, size_t count, struct neighbours *found, struct error *err);
void neighbours_offer(struct neighbours *found, size_t row, struct neighbour candidate);
void neighbours_sort(struct neighbours *found);

/* Until they are sorted: the squared distance that a candidate must beat. */
static inline float neighbours_bound(const struct neighbours *found, size_t row)
{
    return found->count ? neighbours_row(found, row)->squared_distance : 0;
}

/* Exact nearest neighbours by Euclidean distance. Points are rows, and their squared distances must be finite. */

/* For each point, the count nearest of the others, or all of them if they are fewer. */
bool nearest_among(struct pool *pool, struct matrix points, size_t count, struct neighbours *found, struct error *err);

/* For each query, the count nearest points, or all of them if they are fewer. */
bool nearest_to(struct pool *pool, struct matrix queries, struct matrix points, size_t count, struct neighbours *found,
                struct error *err);

#endif
