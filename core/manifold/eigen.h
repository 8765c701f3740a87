/* The one front end to the eigensolvers: LAPACK for small graphs, ARPACK for large ones. */
#ifndef CORE_MANIFOLD_EIGEN_H
#define CORE_MANIFOLD_EIGEN_H

#include "core/manifold/graph.h"
#include "core/matrix.h"

/* The leading eigenvalues of P = D^-1 K after the trivial one, largest first, and their right eigenvectors psi as the
 * columns of vectors (nodes x at most nodes - 1). Each has mean 0 and mean square 1 under the walk's stationary
 * distribution, and is positive at the first node where its size is half its largest or more.
 * Each component beyond the first adds an eigenvalue of 1, whose vector is constant on every component. */
bool eigen_solve(const struct graph *graph, double *values, struct matrix vectors, struct error *err);

#endif
