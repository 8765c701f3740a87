/* Small dense problems in double precision: the one place that calls LAPACK. Matrices are row-major and overwritten. */
#ifndef CORE_DENSE_H
#define CORE_DENSE_H

#include "core/error.h"

#include <stddef.h>

/* The count largest eigenvalues of a symmetric matrix, largest first. Row j of vectors (count x size) is the unit
 * eigenvector of values[j]. */
bool dense_eigen(double *symmetric, size_t size, size_t count, double *values, double *vectors, struct error *err);

/* Replaces each row b of sides (count x size) by the x for which A x = b. A must be positive definite; its Cholesky
 * factor is left in its lower triangle. */
bool dense_solve(double *symmetric, size_t size, double *sides, size_t count, struct error *err);

/* A symmetric matrix with nothing further than width from its diagonal: A[i][i + k] is data[i (width + 1) + k]. */
struct band {
    double *data;
    size_t size, width;
};

/* Replaces a positive definite band by its Cholesky factor, with which dense_band_solve turns b into x. */
bool dense_band_factor(struct band band, struct error *err);
void dense_band_solve(struct band factor, double *side);

#endif
