#include "core/manifold/eigen.h"

#include "core/dense.h"
#include "core/manifold/lanczos.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { DENSE_NODES = 200 }; /* up to here LAPACK takes a few milliseconds */

/* The eigenvector of eigenvalue 1 that sets one component against all later ones. */
static void contrast(const struct walk *walk, size_t part, double *vector)
{
    double later_degree = 0;
    for (size_t later = part + 1; later < walk->components.count; later++)
        later_degree += walk->part_degree[later];
    for (size_t node = walk->part_first[part]; node < walk->nodes; node++)
        vector[node] =
            walk->root_degree[node] * (node < walk->part_first[part + 1] ? later_degree : -walk->part_degree[part]);
}

static bool solve_dense(const struct walk *walk, size_t count, double *vectors, struct error *err)
{
    const size_t nodes = walk->nodes;
    struct pool pool = {0};
    double *matrix = pool_new(&pool, nodes, nodes * sizeof(double)), *values = POOL_NEW(&pool, double, count);
    bool ok = pool_ok(&pool, err);
    for (size_t node = 0; ok && node < nodes; node++) {
        /* S + 2 I has eigenvalues of 1 to 3, so that those which deflation sets to 0 come last. */
        double *row = matrix + node * nodes;
        row[node] = 2;
        for (size_t edge = walk->first[node]; edge < walk->first[node + 1]; edge++)
            row[walk->to[edge]] += walk->weight[edge] / (walk->root_degree[node] * walk->root_degree[walk->to[edge]]);
        walk_deflate(walk, row);
    }
    ok = ok && dense_eigen(matrix, nodes, count, values, vectors, err);
    pool_release(&pool);
    return ok;
}

/* Turns an eigenvector of S into one of P, in the graph's own numbering, with the scale and sign that were promised. */
static void write_column(const struct walk *walk, const double *vector, struct matrix column)
{
    const double gain = sqrt(walk_dot(walk, walk->root_degree, walk->root_degree) / walk_dot(walk, vector, vector));
    float largest = 0;
    for (size_t at = 0; at < walk->nodes; at++) {
        const float psi = (float)(gain * vector[at] / walk->root_degree[at]);
        *matrix_row(column, walk->components.order[at]) = psi;
        largest = fmaxf(largest, fabsf(psi));
    }
    size_t witness = 0;
    while (fabsf(*matrix_row(column, witness)) < 0.499F * largest) /* an even ring has nodes at exactly a half */
        witness++;
    if (*matrix_row(column, witness) < 0)
        for (size_t node = 0; node < walk->nodes; node++)
            *matrix_row(column, node) *= -1;
}

static bool solve(struct pool *pool, const struct walk *walk, enum eigen_solver solver, double *values,
                  struct matrix psi, struct error *err)
{
    const size_t nodes = walk->nodes, known = MIN(psi.cols, walk->components.count - 1), sought = psi.cols - known;
    double *vectors = pool_new(pool, psi.cols, nodes * sizeof(double)), *product = POOL_NEW(pool, double, nodes);
    if (!pool_ok(pool, err))
        return false;
    for (size_t j = 0; j < known; j++)
        contrast(walk, j, vectors + j * nodes);
    const bool dense =
        solver == EIGEN_DENSE || nodes <= DENSE_NODES || 3 * lanczos_basis(sought) > nodes - walk->components.count;
    if (sought > 0 && !(dense ? solve_dense : lanczos_solve)(walk, sought, vectors + known * nodes, err))
        return false;
    for (size_t j = 0; j < psi.cols; j++) {
        const double *vector = vectors + j * nodes;
        walk_apply(walk, vector, product);
        values[j] = fmin(walk_dot(walk, vector, product) / walk_dot(walk, vector, vector), j ? values[j - 1] : 1);
        write_column(walk, vector, matrix_cols(psi, j, 1));
    }
    return true;
}

bool eigen_solve(const struct graph *graph, enum eigen_solver solver, double *values, struct matrix vectors,
                 struct error *err)
{
    assert(vectors.rows == graph->nodes && vectors.cols < graph->nodes);
    struct pool pool = {0};
    struct walk walk;
    const bool ok = walk_build(&pool, graph, &walk, err) && solve(&pool, &walk, solver, values, vectors, err);
    pool_release(&pool);
    return ok;
}
