/* Solves (I - S) x = b for a walk whose graph is long and thin, among vectors that walk_deflate leaves alone. */
#ifndef CORE_MANIFOLD_RESOLVENT_H
#define CORE_MANIFOLD_RESOLVENT_H

#include "core/dense.h"
#include "core/manifold/walk.h"

/* Nodes are merged into groups, and the system between the groups is factored as a band. Where each node is its own
 * group, that solves it. Otherwise it preconditions conjugate gradients, which then need about twenty steps. */
struct resolvent {
    const struct walk *walk;
    uint32_t *group; /* of each node */
    struct band factor;
    double *per_group, *residual, *direction, *product;
};

/* Leaves factor.data NULL if the band would be too wide to be worth its memory. */
bool resolvent_build(struct pool *pool, const struct walk *walk, bool merge, struct resolvent *resolvent,
                     struct error *err);

/* Turns b into x. Returns false if the steps do not converge. */
bool resolvent_apply(const struct resolvent *resolvent, double *vector);

#endif
