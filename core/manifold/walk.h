/* The random walk in its symmetric form S = D^-1/2 K D^-1/2, as the eigensolvers see it. Nodes are renumbered in the
 * order of graph_components, which keeps S near its diagonal and its products within the cache. */
#ifndef CORE_MANIFOLD_WALK_H
#define CORE_MANIFOLD_WALK_H

#include "core/manifold/graph.h"

struct walk {
    size_t nodes;
    struct components components;
    size_t *part_first; /* where each component begins, and then the end */
    double *part_degree;
    size_t *first; /* as in a graph, without the edges that are cut */
    uint32_t *to;
    float *weight;
    double *root_degree;
    double *scratch;
};

bool walk_build(struct pool *pool, const struct graph *graph, struct walk *walk, struct error *err);

/* product = S vector */
void walk_apply(const struct walk *walk, const double *vector, double *product);

/* Takes out of a vector its part along the eigenvectors of eigenvalue 1, which are known: one for each component. */
void walk_deflate(const struct walk *walk, double *vector);

double walk_dot(const struct walk *walk, const double *a, const double *b);

#endif
