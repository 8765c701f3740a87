#include "core/manifold/eigen.h"

#include "core/dense.h"
#include "core/manifold/walk.h"
#include "core/random.h"

#include <arpack.h>
#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPARE_VECTORS = 2, /* sought beyond those wanted, which hastens the last of them */
    MOST_RESTARTS = 300,
};
static const double TOLERANCE = 1e-9, ROUGH_TOLERANCE = 0.05;

enum { DENSE_NODES = 200 }; /* up to here LAPACK takes a few milliseconds */

struct lanczos {
    struct transform transform;
    struct random random; /* ARPACK's own start would depend on earlier calls */
    double *residual, *basis, *exchange, *work, *values;
    a_int *select;
    size_t found;                         /* eigenvectors so far, to which further runs are kept orthogonal */
    double *found_values, *found_vectors; /* of the transform, largest first */
};

static size_t basis_for(size_t sought)
{
    return 2 * sought + 8;
}

/* How many Lanczos vectors count eigenvectors take. The walk needs more nodes than that, beyond one per component. */
static size_t lanczos_basis(size_t count)
{
    return basis_for(count + SPARE_VECTORS);
}

static void remove_found(const struct lanczos *lanczos, double *vector)
{
    const struct walk *walk = lanczos->transform.walk;
    for (size_t j = 0; j < lanczos->found; j++) {
        const double *found = lanczos->found_vectors + j * walk->nodes, along = walk_dot(walk, found, vector);
        for (size_t i = 0; i < walk->nodes; i++)
            vector[i] -= along * found[i];
    }
}

/* Leaves the leading eigenpairs that are not yet found in values and basis, smallest first. */
static bool run(struct lanczos *lanczos, size_t sought, double tolerance, struct error *err)
{
    const struct walk *walk = lanczos->transform.walk;
    for (size_t i = 0; i < walk->nodes; i++)
        lanczos->residual[i] = random_uniform(&lanczos->random, -1, 1);
    walk_deflate(walk, lanczos->residual);
    remove_found(lanczos, lanczos->residual);

    const a_int n = (a_int)walk->nodes, nev = (a_int)sought, ncv = (a_int)basis_for(sought), room = ncv * (ncv + 8);
    a_int request = 0, info = 1, settings[11] = {[0] = 1, [2] = MOST_RESTARTS, [6] = 1}, at[11] = {0};
    for (;;) {
        dsaupd_c(&request, "I", n, "LA", nev, tolerance, lanczos->residual, ncv, lanczos->basis, n, settings, at,
                 lanczos->exchange, lanczos->work, room, &info);
        if (request != 1 && request != -1)
            break;
        double *result =
            memcpy(lanczos->exchange + at[1] - 1, lanczos->exchange + at[0] - 1, walk->nodes * sizeof *result);
        remove_found(lanczos, result);
        if (!transform_apply(&lanczos->transform, result, err))
            return false;
        remove_found(lanczos, result);
    }
    if (info == 0)
        dseupd_c(1, "A", lanczos->select, lanczos->values, lanczos->basis, n, 0, "I", n, "LA", nev, tolerance,
                 lanczos->residual, ncv, lanczos->basis, n, settings, at, lanczos->exchange, lanczos->work, room,
                 &info);
    return (info == 0 && settings[4] >= nev) ||
           error_set(err, "the graph's eigenvalues lie too close together to be told apart (ARPACK gave %d)", info);
}

/* Puts a result of the last run among those found, in its order. If they are full, the last drops out. */
static void keep(struct lanczos *lanczos, size_t index, size_t room)
{
    const size_t nodes = lanczos->transform.walk->nodes;
    lanczos->found = MIN(lanczos->found + 1, room);
    size_t at = lanczos->found - 1;
    for (; at > 0 && lanczos->found_values[at - 1] < lanczos->values[index]; at--) {
        lanczos->found_values[at] = lanczos->found_values[at - 1];
        memcpy(lanczos->found_vectors + at * nodes, lanczos->found_vectors + (at - 1) * nodes, nodes * sizeof(double));
    }
    lanczos->found_values[at] = lanczos->values[index];
    memcpy(lanczos->found_vectors + at * nodes, lanczos->basis + index * nodes, nodes * sizeof(double));
}

/* One run sees only one copy of an eigenvalue that symmetry repeats, as on a grid, unless rounding shows it another.
 * So rough runs from new starts follow, until one finds nothing that belongs among the wanted. */
static bool find_all(struct lanczos *lanczos, size_t count, struct error *err)
{
    const size_t sought = count + SPARE_VECTORS;
    if (!run(lanczos, sought, TOLERANCE, err))
        return false;
    for (size_t j = sought; j-- > 0;)
        keep(lanczos, j, sought);
    for (size_t missed = 0; missed < count; missed++) {
        if (!run(lanczos, 1, ROUGH_TOLERANCE, err))
            return false;
        if (lanczos->values[0] <= lanczos->found_values[count - 1] * (1 + 1e-6))
            break;
        if (!run(lanczos, 1, TOLERANCE, err))
            return false;
        keep(lanczos, 0, sought);
    }
    return true;
}

/* Fills the rows of vectors (count x nodes) with unit eigenvectors, largest eigenvalue first, leaving out those that
 * walk_deflate removes. */
static bool lanczos_solve(const struct walk *walk, size_t count, double *vectors, struct error *err)
{
    static pthread_mutex_t arpack_lock = PTHREAD_MUTEX_INITIALIZER; /* it keeps its state in static variables */
    const size_t nodes = walk->nodes, sought = count + SPARE_VECTORS, basis = basis_for(sought);
    struct pool pool = {0};
    struct lanczos lanczos = {
        .residual = POOL_NEW(&pool, double, nodes),
        .basis = pool_new(&pool, nodes, basis * sizeof(double)),
        .exchange = POOL_NEW(&pool, double, 3 * nodes),
        .work = pool_new(&pool, basis + 8, basis * sizeof(double)),
        .values = POOL_NEW(&pool, double, basis),
        .select = POOL_NEW(&pool, a_int, basis),
        .found_values = POOL_NEW(&pool, double, sought),
        .found_vectors = pool_new(&pool, nodes, sought * sizeof(double)),
    };
    pthread_mutex_lock(&arpack_lock);
    const bool ok = pool_ok(&pool, err) && transform_build(&pool, walk, sought, &lanczos.transform, err) &&
                    find_all(&lanczos, count, err);
    pthread_mutex_unlock(&arpack_lock);
    if (ok)
        memcpy(vectors, lanczos.found_vectors, count * nodes * sizeof *vectors);
    pool_release(&pool);
    return ok;
}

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
