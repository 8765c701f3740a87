/* The eigenvalues that matter crowd just under 1, where Lanczos' method alone takes thousands of steps. So it is run on
 * a function of S that has the same eigenvectors and spreads those eigenvalues apart: the inverse of I - S if the graph
 * is long and thin, and otherwise a Chebyshev polynomial. */
#ifndef CORE_MANIFOLD_TRANSFORM_H
#define CORE_MANIFOLD_TRANSFORM_H

#include "core/manifold/resolvent.h"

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
