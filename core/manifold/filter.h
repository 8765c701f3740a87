/* The review's two filters. A signal has a row per node. */
#ifndef CORE_MANIFOLD_FILTER_H
#define CORE_MANIFOLD_FILTER_H

#include "core/manifold/diffusion.h"

/* Eq. 10, repeated: signal = P^steps signal. */
bool filter_nonlocal(const struct graph *graph, size_t steps, struct matrix signal, struct error *err);

/* Eqs. 11, 12: the graph for that filter, whose kernel is exp(-D^2 / scale) between the given number of nearest
 * neighbours in diffusion coordinates. A scale of 0 is chosen from the log-sum curve. */
bool filter_diffusion_graph(struct pool *pool, struct matrix coordinates, size_t neighbours, double scale,
                            struct graph *graph, struct error *err);

/* The coefficients of eq. 13. Row j of the dictionary is lambda_j <signal, psi_j>, under the stationary distribution,
 * in which the psi are orthonormal. Row 0 is the trivial pair's, so it has at most one more row than the map has
 * dimensions, and the signal's columns. */
void filter_graph_learn(const struct diffusion_map *map, struct matrix signal, struct matrix dictionary);

/* Eq. 13, for rows psi of the map's vectors or of their extension to new points. Does not allocate. */
void filter_graph_apply(struct matrix dictionary, struct matrix psi, struct matrix filtered);

#endif
