/* The extension of a map to a new point (the review, eqs. 8, 9). Nothing here allocates. */
#ifndef CORE_MANIFOLD_EXTENSION_H
#define CORE_MANIFOLD_EXTENSION_H

#include "core/matrix.h"

#include <stdint.h>

/* Some of the classes, that is of the rows of a map's vectors. */
struct class_set {
    size_t count;
    size_t first;          /* a run from this row on, which wraps round from the last row to row 0, */
    const uint32_t *index; /* or, if not NULL, these rows */
};

/* Eq. 8: turns log affinities into probabilities that add up to 1. At least one must be finite. */
void extension_probabilities(float *log_affinity, size_t count);

/* Eqs. 8 and 9: psi[j] = sum_i A[i] vectors[i][j] / values[j], with A the probabilities that follow from log_affinity,
 * which has a value for each class of the set and may be off by any constant. With values NULL nothing is divided, and
 * the result is the expected coordinate. For the map's own kernel the log affinity to node i is
 * -d^2 / scale - ln divisors[i]; a node then extends to its own row. */
void extension_extend(struct matrix vectors, const double *values, struct class_set classes, const float *log_affinity,
                      float *psi);

#endif
