/* The diffusion map and the diffusion distance (the review, eqs. 1 to 3). */
#ifndef CORE_MANIFOLD_DIFFUSION_H
#define CORE_MANIFOLD_DIFFUSION_H

#include "core/manifold/graph.h"

/* The trivial pair, lambda = 1 and psi = 1, is left out. eigen.h states the order, scale and sign of the rest. */
struct diffusion_map {
    double *values;        /* lambda, one for each column of vectors */
    struct matrix vectors; /* psi, a row per node */
    float *stationary;     /* phi_0: each node's share of the degrees */
};

/* From a graph whose kernel has been applied. Gives at most nodes - 1 dimensions. */
bool diffusion_map_build(struct pool *pool, const struct graph *graph, size_t dimensions, struct diffusion_map *map,
                         struct error *err);

/* Eq. 1: coordinates[i][j] = lambda_j^time psi[i][j], for as many columns as coordinates has. psi is the map's vectors
 * or their extension to new points, and may be the same matrix as coordinates. The Euclidean distance between two
 * rows is the diffusion distance (eq. 3). */
void diffusion_coordinates(const double *values, double time, struct matrix psi, struct matrix coordinates);

/* The number of steps in which the walk forgets a coordinate, down to 1/e: -1 / ln lambda. At most 1e12. */
double diffusion_relaxation_time(double value);

/* The number of dimensions before the spectral gap, which is where the relaxation time falls by the largest factor:
 * 1 for an arc, 2 for a closed curve, and one less than their number for clusters. */
size_t diffusion_dimensions(const double *values, size_t count);

/* The review's filters. A signal has a row per node. */

/* Eq. 10, repeated: signal = P^steps signal. */
bool filter_nonlocal(const struct graph *graph, size_t steps, struct matrix signal, struct error *err);

/* Eqs. 11, 12: the same, on the graph of so many nearest neighbours in diffusion coordinates. */
bool filter_diffusion(struct matrix coordinates, size_t neighbours, size_t steps, struct matrix signal,
                      struct error *err);

/* Eq. 13: the signal, expanded in as many eigenvectors as psi has columns, and evaluated at its rows. Those are of the
 * map's vectors, or of their extension to new points. filtered may be the signal. */
bool filter_graph(const struct diffusion_map *map, struct matrix signal, struct matrix psi, struct matrix filtered,
                  struct error *err);

#endif
