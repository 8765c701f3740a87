#include "core/manifold/eigen.h"

#include "core/dense.h"
#include "core/manifold/kernel.h"
#include "core/random.h"
#include "core/vector.h"

#include <arpack.h>
#include <assert.h>
#include <cblas.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The random walk in its symmetric form S = D^-1/2 K D^-1/2, and the function of it on which Lanczos' method is run.
 * Nodes are renumbered in the order of graph_components, which keeps S near its diagonal and
 * its products within the cache. */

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

enum { BAND_PER_EDGE = 6, MOST_STEPS = 500 };
static const double SHIFT = 1e-11; /* just enough for the band to be positive definite after rounding */
static const double GRADIENT_TOLERANCE = 1e-7;
static const uint32_t FREE = UINT32_MAX;

enum {
    COSTLY_DEGREE = 25, /* of the polynomial: about what an inverse by conjugate gradients costs */
    HIGHEST_DEGREE = 200,
};

static void copy_node(const struct graph *graph, const uint32_t *place, size_t at, struct walk *walk)
{
    const uint32_t node = walk->components.order[at], part = walk->components.of_node[node];
    size_t kept = walk->first[at];
    for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
        if (graph->weight[edge] > 0) {
            walk->to[kept] = place[graph->to[edge]];
            walk->weight[kept++] = graph->weight[edge];
        }
    const double degree = kernel_degree(graph, node);
    walk->first[at + 1] = kept;
    walk->root_degree[at] = sqrt(degree);
    walk->part_degree[part] += degree;
    walk->part_first[part + 1] = at + 1;
}

static bool walk_build(struct pool *pool, const struct graph *graph, struct walk *walk, struct error *err)
{
    const size_t nodes = graph->nodes;
    *walk = (struct walk){.nodes = nodes};
    if (!graph_components(pool, graph, &walk->components, err))
        return false;
    walk->part_first = POOL_NEW(pool, size_t, walk->components.count + 1);
    walk->part_degree = POOL_NEW(pool, double, walk->components.count);
    walk->first = POOL_NEW(pool, size_t, nodes + 1);
    walk->to = POOL_NEW(pool, uint32_t, graph->first[nodes]);
    walk->weight = POOL_NEW(pool, float, graph->first[nodes]);
    walk->root_degree = POOL_NEW(pool, double, nodes);
    walk->scratch = POOL_NEW(pool, double, nodes);
    uint32_t *place = POOL_NEW(pool, uint32_t, nodes);
    if (!pool_ok(pool, err))
        return false;
    for (uint32_t at = 0; at < nodes; at++)
        place[walk->components.order[at]] = at;
    for (size_t at = 0; at < nodes; at++)
        copy_node(graph, place, at, walk);
    return true;
}

/* product = S vector. The degrees stay apart from the weights, in double precision: rounded together, they would move
 * the eigenvalues by more than those of a long curve differ. */
VECTORISED static void walk_apply(const struct walk *walk, const double *vector, double *product)
{
    double *scaled = walk->scratch;
    for (size_t node = 0; node < walk->nodes; node++)
        scaled[node] = vector[node] / walk->root_degree[node];
    for (size_t node = 0; node < walk->nodes; node++) {
        double sums[4] = {0}; /* so that no addition waits for the one before */
        size_t edge = walk->first[node];
        for (; edge + 4 <= walk->first[node + 1]; edge += 4)
            for (size_t k = 0; k < 4; k++)
                sums[k] += walk->weight[edge + k] * scaled[walk->to[edge + k]];
        for (; edge < walk->first[node + 1]; edge++)
            sums[0] += walk->weight[edge] * scaled[walk->to[edge]];
        product[node] = (sums[0] + sums[1] + sums[2] + sums[3]) / walk->root_degree[node];
    }
}

/* Takes out of a vector its part along the eigenvectors of eigenvalue 1, which are known: one for each component. */
static void walk_deflate(const struct walk *walk, double *vector)
{
    for (size_t part = 0; part < walk->components.count; part++) {
        const size_t start = walk->part_first[part];
        const int size = (int)(walk->part_first[part + 1] - start);
        const double along =
            cblas_ddot(size, vector + start, 1, walk->root_degree + start, 1) / walk->part_degree[part];
        cblas_daxpy(size, -along, walk->root_degree + start, 1, vector + start, 1);
    }
}

static double walk_dot(const struct walk *walk, const double *a, const double *b)
{
    return cblas_ddot((int)walk->nodes, a, 1, b, 1);
}

static float strongest_edge(const struct walk *walk, size_t node)
{
    float strongest = 0;
    for (size_t edge = walk->first[node] + 1; edge < walk->first[node + 1]; edge++)
        strongest = larger(strongest, walk->weight[edge]);
    return strongest;
}

/* Each free node founds a group with its free neighbours. Weak edges, across which a solution may jump, join none. */
static size_t form_groups(const struct walk *walk, bool merge, uint32_t *group)
{
    uint32_t count = 0;
    for (size_t node = 0; node < walk->nodes; node++)
        group[node] = FREE;
    for (size_t node = 0; node < walk->nodes; node++) {
        if (group[node] != FREE)
            continue;
        const float strong = strongest_edge(walk, node) / 10;
        for (size_t edge = walk->first[node]; merge && edge < walk->first[node + 1]; edge++)
            if (group[walk->to[edge]] == FREE && walk->weight[edge] > strong)
                group[walk->to[edge]] = count;
        group[node] = count++;
    }
    return count;
}

static size_t band_width(const struct walk *walk, const uint32_t *group)
{
    size_t width = 0;
    for (size_t node = 0; node < walk->nodes; node++)
        for (size_t edge = walk->first[node]; edge < walk->first[node + 1]; edge++)
            width = MAX(width, MAX(group[walk->to[edge]], group[node]) - group[node]);
    return width;
}

/* The Laplacian D - K of the graph between the groups. */
static void fill_band(const struct walk *walk, const uint32_t *group, struct band band)
{
    for (size_t node = 0; node < walk->nodes; node++) {
        double *row = band.data + group[node] * (band.width + 1);
        row[0] += SHIFT * walk->root_degree[node] * walk->root_degree[node];
        for (size_t edge = walk->first[node]; edge < walk->first[node + 1]; edge++) {
            const uint32_t other = group[walk->to[edge]];
            if (other != group[node])
                row[0] += walk->weight[edge];
            if (other > group[node])
                row[other - group[node]] -= walk->weight[edge];
        }
    }
}

/* Leaves factor.data NULL if the band would be too wide to be worth its memory. */
static bool resolvent_build(struct pool *pool, const struct walk *walk, bool merge, struct resolvent *resolvent,
                            struct error *err)
{
    *resolvent = (struct resolvent){.walk = walk, .group = POOL_NEW(pool, uint32_t, walk->nodes)};
    if (!pool_ok(pool, err))
        return false;
    const size_t groups = form_groups(walk, merge, resolvent->group), width = band_width(walk, resolvent->group);
    if ((double)groups * (double)width > (double)walk->first[walk->nodes] * BAND_PER_EDGE || width > walk->nodes / 4)
        return true;
    resolvent->factor = (struct band){pool_new(pool, groups, (width + 1) * sizeof(double)), groups, width};
    resolvent->per_group = POOL_NEW(pool, double, groups);
    resolvent->residual = POOL_NEW(pool, double, walk->nodes);
    resolvent->direction = POOL_NEW(pool, double, walk->nodes);
    resolvent->product = POOL_NEW(pool, double, walk->nodes);
    if (!pool_ok(pool, err))
        return false;
    fill_band(walk, resolvent->group, resolvent->factor);
    return dense_band_factor(resolvent->factor, err);
}

/* solution = the best that is constant on each group, plus keep times side. The two may be the same array. */
static void solve_groups(const struct resolvent *resolvent, const double *side, double keep, double *solution)
{
    const struct walk *walk = resolvent->walk;
    memset(resolvent->per_group, 0, resolvent->factor.size * sizeof(double));
    for (size_t node = 0; node < walk->nodes; node++)
        resolvent->per_group[resolvent->group[node]] += walk->root_degree[node] * side[node];
    dense_band_solve(resolvent->factor, resolvent->per_group);
    for (size_t node = 0; node < walk->nodes; node++)
        solution[node] = keep * side[node] + walk->root_degree[node] * resolvent->per_group[resolvent->group[node]];
    walk_deflate(walk, solution);
}

/* Turns b into x. Returns false if the steps do not converge. */
static bool conjugate_gradients(const struct resolvent *resolvent, double *solution)
{
    const struct walk *walk = resolvent->walk;
    double *residual = resolvent->residual, *direction = resolvent->direction, *product = resolvent->product;
    memcpy(residual, solution, walk->nodes * sizeof *residual);
    memset(solution, 0, walk->nodes * sizeof *solution);
    double first_energy = 0, last_energy = 0;
    for (size_t step = 0; step < MOST_STEPS; step++) {
        solve_groups(resolvent, residual, 1, product);
        const double energy = walk_dot(walk, residual, product), recall = step ? energy / last_energy : 0;
        first_energy = step ? first_energy : energy;
        last_energy = energy;
        if (energy <= GRADIENT_TOLERANCE * GRADIENT_TOLERANCE * first_energy)
            return true;
        for (size_t node = 0; node < walk->nodes; node++)
            direction[node] = product[node] + recall * direction[node];
        walk_apply(walk, direction, product);
        for (size_t node = 0; node < walk->nodes; node++)
            product[node] = (1 + SHIFT) * direction[node] - product[node];
        const double length = energy / walk_dot(walk, direction, product);
        cblas_daxpy((int)walk->nodes, length, direction, 1, solution, 1);
        cblas_daxpy((int)walk->nodes, -length, product, 1, residual, 1);
    }
    return false;
}

static void apply_polynomial(const struct transform *transform, double *vector)
{
    const size_t nodes = transform->walk->nodes;
    const double middle = (transform->cut - 1) / 2, half_width = (transform->cut + 1) / 2;
    for (size_t step = 0; step < transform->degree; step++) { /* T[n + 1] = 2 x T[n] - T[n - 1] */
        const double gain = (step ? 2 : 1) / half_width, recall = step ? 1 : 0;
        walk_apply(transform->walk, vector, transform->product);
        for (size_t i = 0; i < nodes; i++) {
            const double next = gain * (transform->product[i] - middle * vector[i]) - recall * transform->previous[i];
            transform->previous[i] = vector[i];
            vector[i] = next;
        }
    }
    walk_deflate(transform->walk, vector);
}

/* In place. */
static bool transform_apply(const struct transform *transform, double *vector, struct error *err)
{
    walk_deflate(transform->walk, vector);
    if (!transform->resolvent.factor.data)
        apply_polynomial(transform, vector);
    else if (transform->resolvent.factor.size == transform->walk->nodes)
        solve_groups(&transform->resolvent, vector, 0, vector);
    else if (!conjugate_gradients(&transform->resolvent, vector))
        return error_set(err, "the graph is so nearly disconnected that its eigenvectors cannot be found");
    return true;
}

/* A bound on how far below 1 the count-th eigenvalue lies. By the min-max theorem it is at most twice the largest
 * Rayleigh quotient of I - S among count vectors that do not overlap; these are arches along the order of the nodes. */
static double depth_bound(const struct transform *transform, size_t count)
{
    const struct walk *walk = transform->walk;
    double *arch = transform->previous, largest = 0;
    for (size_t j = 0; j < count && largest < 1; j++) {
        const size_t start = j * walk->nodes / count, length = (j + 1) * walk->nodes / count - start;
        memset(arch, 0, walk->nodes * sizeof *arch);
        for (size_t i = 0; i < length; i++)
            arch[start + i] = walk->root_degree[start + i] * sin(M_PI * ((double)i + 0.5) / (double)length);
        walk_apply(walk, arch, transform->product);
        largest = fmax(largest, 1 - walk_dot(walk, arch, transform->product) / walk_dot(walk, arch, arch));
    }
    return 2 * largest;
}

/* The function keeps the order of the leading count eigenvalues that walk_deflate leaves, and makes them positive. */
static bool transform_build(struct pool *pool, const struct walk *walk, size_t count, struct transform *transform,
                            struct error *err)
{
    *transform = (struct transform){.walk = walk};
    if (!resolvent_build(pool, walk, false, &transform->resolvent, err))
        return false;
    if (transform->resolvent.factor.data)
        return true;
    transform->previous = POOL_NEW(pool, double, walk->nodes);
    transform->product = POOL_NEW(pool, double, walk->nodes);
    if (!pool_ok(pool, err))
        return false;
    const double depth = fmax(depth_bound(transform, count + walk->components.count), 1e-12);
    transform->cut = 1 - fmin(depth, 1.9);
    /* An odd degree keeps the lowest eigenvalues at the bottom. */
    transform->degree = (size_t)fmin(3 / sqrt(depth), HIGHEST_DEGREE) | 1;
    return transform->degree < COSTLY_DEGREE || resolvent_build(pool, walk, true, &transform->resolvent, err);
}

enum {
    SPARE_VECTORS = 2, /* sought beyond those wanted, which hastens the last of them */
    MOST_RESTARTS = 300,
};
static const double TOLERANCE = 1e-9, ROUGH_TOLERANCE = 0.05;

enum { DENSE_NODES = 200 }; /* up to here LAPACK takes a few milliseconds */

struct lanczos {
    struct transform transform;
    struct random random; /* ARPACK's own start would depend on earlier calls */
    double *residual, *basis, *exchange, *work;
    a_int *select;
    size_t found;             /* eigenvectors so far, to which further runs are kept orthogonal */
    double *values, *vectors; /* of the transform, smallest first */
};

static size_t basis_for(size_t sought)
{
    return 2 * sought + 8;
}

static void remove_found(const struct lanczos *lanczos, double *vector)
{
    const struct walk *walk = lanczos->transform.walk;
    for (const double *found = lanczos->vectors; found < lanczos->vectors + lanczos->found * walk->nodes;
         found += walk->nodes)
        cblas_daxpy((int)walk->nodes, -walk_dot(walk, found, vector), found, 1, vector, 1);
}

/* Leaves the leading eigenpairs that are not yet found after those that are, smallest first. */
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
        dseupd_c(1, "A", lanczos->select, lanczos->values + lanczos->found,
                 lanczos->vectors + lanczos->found * walk->nodes, n, 0, "I", n, "LA", nev, tolerance, lanczos->residual,
                 ncv, lanczos->basis, n, settings, at, lanczos->exchange, lanczos->work, room, &info);
    return (info == 0 && settings[4] >= nev) ||
           error_set(err, "the graph's eigenvalues lie too close together to be told apart (ARPACK gave %d)", info);
}

/* One run sees only one copy of an eigenvalue that symmetry repeats, as on a grid, unless rounding shows it another.
 * So rough runs from new starts follow, until one finds nothing that belongs among the wanted. */
static bool find_all(struct lanczos *lanczos, size_t count, struct error *err)
{
    const size_t nodes = lanczos->transform.walk->nodes, sought = count + SPARE_VECTORS;
    if (!run(lanczos, sought, TOLERANCE, err))
        return false;
    lanczos->found = sought;
    for (size_t missed = 0; missed < count; missed++) {
        if (!run(lanczos, 1, ROUGH_TOLERANCE, err))
            return false;
        if (lanczos->values[lanczos->found] <= lanczos->values[lanczos->found - count] * (1 + 1e-6))
            break;
        if (!run(lanczos, 1, TOLERANCE, err))
            return false;
        for (size_t at = lanczos->found++; at > 0 && lanczos->values[at] < lanczos->values[at - 1]; at--) {
            cblas_dswap(1, lanczos->values + at, 1, lanczos->values + at - 1, 1);
            cblas_dswap((int)nodes, lanczos->vectors + at * nodes, 1, lanczos->vectors + (at - 1) * nodes, 1);
        }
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
        .select = POOL_NEW(&pool, a_int, basis),
        .values = POOL_NEW(&pool, double, sought + count),
        .vectors = pool_new(&pool, nodes, (sought + count) * sizeof(double)),
    };
    pthread_mutex_lock(&arpack_lock);
    const bool ok = pool_ok(&pool, err) && transform_build(&pool, walk, sought, &lanczos.transform, err) &&
                    find_all(&lanczos, count, err);
    pthread_mutex_unlock(&arpack_lock);
    for (size_t j = 0; ok && j < count; j++)
        memcpy(vectors + j * nodes, lanczos.vectors + (lanczos.found - 1 - j) * nodes, nodes * sizeof *vectors);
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

static bool solve(struct pool *pool, const struct walk *walk, double *values, struct matrix psi, struct error *err)
{
    const size_t nodes = walk->nodes, known = MIN(psi.cols, walk->components.count - 1), sought = psi.cols - known;
    double *vectors = pool_new(pool, psi.cols, nodes * sizeof(double)), *product = POOL_NEW(pool, double, nodes);
    if (!pool_ok(pool, err))
        return false;
    for (size_t j = 0; j < known; j++)
        contrast(walk, j, vectors + j * nodes);
    const bool dense = nodes <= DENSE_NODES || 3 * basis_for(sought + SPARE_VECTORS) > nodes - walk->components.count;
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

bool eigen_solve(const struct graph *graph, double *values, struct matrix vectors, struct error *err)
{
    assert(vectors.rows == graph->nodes && vectors.cols < graph->nodes);
    struct pool pool = {0};
    struct walk walk;
    const bool ok = walk_build(&pool, graph, &walk, err) && solve(&pool, &walk, values, vectors, err);
    pool_release(&pool);
    return ok;
}
