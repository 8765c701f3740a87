/* Points divided into compact groups, and a bound on how near two groups come. The Euclidean search rests on them. */
#ifndef CORE_MANIFOLD_LEAVES_H
#define CORE_MANIFOLD_LEAVES_H

#include "core/matrix.h"

#include <stdint.h>

/* How far rounding can move a product of two vectors, as a share of the product of their lengths. */
#define LEAF_ROUNDING 1e-6F

struct leaf_member {
    uint32_t row;
    float key; /* scratch for the splitting */
};

struct leaf {
    struct matrix points; /* the whole set */
    struct leaf_member *members;
    size_t count;
};

struct leaves {
    struct leaf *list;
    size_t count;
    size_t of_first_set; /* these come first */
    size_t largest;      /* no leaf has more members */
    struct matrix centres;
    struct matrix gaps; /* no member of leaf a is nearer than gaps[a][b] to one of leaf b; may be negative */
};

/* Divides each of two sets of points, of which the second may have no rows. */
bool leaves_build(struct pool *pool, struct matrix first, struct matrix second, struct leaves *leaves,
                  struct error *err);

/* Writes the members, less origin, to the first rows of room and returns those rows. */
struct matrix leaf_gather(const struct leaf *leaf, const float *origin, struct matrix room);

#endif
