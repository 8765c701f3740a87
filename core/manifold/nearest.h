/* Exact nearest neighbours by Euclidean distance. Points are rows, and their squared distances must be finite. */
#ifndef CORE_MANIFOLD_NEAREST_H
#define CORE_MANIFOLD_NEAREST_H

#include "core/manifold/neighbours.h"
#include "core/matrix.h"

/* For each point, the count nearest of the others, or all of them if they are fewer. */
bool nearest_among(struct pool *pool, struct matrix points, size_t count, struct neighbours *found, struct error *err);

/* For each query, the count nearest points, or all of them if they are fewer. */
bool nearest_to(struct pool *pool, struct matrix queries, struct matrix points, size_t count, struct neighbours *found,
                struct error *err);

#endif
