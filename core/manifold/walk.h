/* The random walk in its symmetric form S = D^-1/2 K D^-1/2, and the function of it on which Lanczos' method is run.
 * For the eigensolvers only. Nodes are renumbered in the order of graph_components, which keeps S near its diagonal and
 * its products within the cache. */
#ifndef CORE_MANIFOLD_WALK_H
#define CORE_MANIFOLD_WALK_H

#include "core/dense.h"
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

/* Solves (I - S) x = b for a walk whose graph is long and thin, among vectors that walk_deflate leaves alone.
 * Nodes are merged into groups, and the system between the groups is factored as a band. Where each node is its own
 * group, that solves it. Otherwise it preconditions conjugate gradients, which then need about twenty steps. */
struct resolvent {
    const struct walk *walk;
    uint32_t *group; /* of each node */
    struct band factor;
    double *per_group, *residual, *direction, *product;
};

/* The eigenvalues that matter crowd just under 1, where Lanczos' method alone takes thousands of steps. So it is run on
 * a function of S that has the same eigenvectors and spreads those eigenvalues apart: the inverse of I - S if the graph
 * is long and thin, and otherwise a Chebyshev polynomial. */
struct transform {
    const struct walk *walk;
    struct resolvent resolvent; /* if it has a factor */
    double cut;                 /* otherwise the polynomial stays within 1 from -1 to here, and rises steeply above */
    size_t degree;
    double *previous, *product;
};

/* The function keeps the order of the leading count eigenvalues that walk_deflate leaves, and makes them positive. */
bool transform_build(struct pool *pool, const struct walk *walk, size_t count, struct transform *transform,
                     struct error *err);

/* In place. */
bool transform_apply(const struct transform *transform, double *vector, struct error *err);

#endif
