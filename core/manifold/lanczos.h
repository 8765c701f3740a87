/* The leading eigenvectors of a large walk, by ARPACK. */
#ifndef CORE_MANIFOLD_LANCZOS_H
#define CORE_MANIFOLD_LANCZOS_H

#include "core/manifold/walk.h"

/* How many Lanczos vectors count eigenvectors take. The walk needs more nodes than that, beyond one per component. */
size_t lanczos_basis(size_t count);

/* Fills the rows of vectors (count x nodes) with unit eigenvectors, largest eigenvalue first, leaving out those that
 * walk_deflate removes. */
bool lanczos_solve(const struct walk *walk, size_t count, double *vectors, struct error *err);

#endif
