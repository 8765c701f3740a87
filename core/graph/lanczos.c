/* The eigenvalues that matter crowd just under 1, where Lanczos' method alone takes thousands of steps. So it is run on
 * a function of S that has the same eigenvectors and spreads those eigenvalues apart: an inverse if S is a narrow band,
 * as for a curve, and otherwise a Chebyshev polynomial. */
#include "core/graph/lanczos.h"

#include "core/random.h"
#include "core/vector.h"

#include <arpack.h>
#include <math.h>
#include <pthread.h>

enum {
    SPARE_VECTORS = 2, /* sought beyond those wanted, so that a pair of equal eigenvalues is not cut in two */
    MOST_RESTARTS = 300,
    BAND_PER_EDGE = 8, /* a band with more entries than this for each edge costs more than it saves */
    HIGHEST_DEGREE = 200,
};
static const double TOLERANCE = 1e-9;
static const double SHIFT = 1 + 1e-11; /* just enough for the band to be positive definite after rounding */

struct transform {
    const struct walk *walk;
    struct band factor; /* of SHIFT I - S, if the band is narrow */
    double cut;         /* otherwise the polynomial stays within 1 from -1 to here, and rises steeply above */
    size_t degree;
    double *previous, *product;
};

size_t lanczos_basis(size_t count)
{
    return 2 * (count + SPARE_VECTORS) + 8;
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
}

static void apply(const struct transform *transform, const double *vector, double *result)
{
    memcpy(result, vector, transform->walk->nodes * sizeof *result);
    walk_deflate(transform->walk, result);
    if (transform->factor.data)
        dense_band_solve(transform->factor, result);
    else
        apply_polynomial(transform, result);
    walk_deflate(transform->walk, result);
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
        double kept = 0, norm = 0;
        for (size_t i = start; i < start + length; i++) {
            kept += arch[i] * transform->product[i];
            norm += arch[i] * arch[i];
        }
        largest = fmax(largest, 1 - kept / norm);
    }
    return 2 * largest;
}

static bool prepare(struct pool *pool, struct transform *transform, size_t sought, struct error *err)
{
    const struct walk *walk = transform->walk;
    if (walk->width <= BAND_PER_EDGE * (walk->first[walk->nodes] / walk->nodes) && walk->width < walk->nodes / 4) {
        transform->factor =
            (struct band){pool_new(pool, walk->nodes, (walk->width + 1) * sizeof(double)), walk->nodes, walk->width};
        if (!pool_ok(pool, err))
            return false;
        walk_to_band(walk, SHIFT, transform->factor);
        return dense_band_factor(transform->factor, err);
    }
    transform->previous = POOL_NEW(pool, double, walk->nodes);
    transform->product = POOL_NEW(pool, double, walk->nodes);
    if (!pool_ok(pool, err))
        return false;
    const double depth = fmax(depth_bound(transform, sought + walk->components.count), 1e-12);
    transform->cut = 1 - fmin(depth, 1.9);
    transform->degree =
        (size_t)fmin(3 / sqrt(depth), HIGHEST_DEGREE) | 1; /* odd, so that it keeps the order below -1 */
    return true;
}

static bool iterate(struct pool *pool, const struct transform *transform, size_t count, double *vectors,
                    struct error *err)
{
    const size_t nodes = transform->walk->nodes, basis_size = lanczos_basis(count);
    const a_int n = (a_int)nodes, sought = (a_int)count + SPARE_VECTORS, ncv = (a_int)basis_size,
                room = ncv * (ncv + 8);
    double *residual = POOL_NEW(pool, double, nodes), *basis = pool_new(pool, nodes, basis_size * sizeof(double));
    double *exchange = POOL_NEW(pool, double, 3 * nodes), *work = POOL_NEW(pool, double, (size_t)room);
    double *values = POOL_NEW(pool, double, basis_size);
    a_int *select = POOL_NEW(pool, a_int, basis_size);
    if (!pool_ok(pool, err))
        return false;
    struct random random = {1}; /* ARPACK's own start would depend on earlier calls */
    for (size_t i = 0; i < nodes; i++)
        residual[i] = random_uniform(&random, -1, 1);
    walk_deflate(transform->walk, residual);

    a_int request = 0, info = 1, settings[11] = {[0] = 1, [2] = MOST_RESTARTS, [6] = 1}, at[11] = {0};
    for (;;) {
        dsaupd_c(&request, "I", n, "LA", sought, TOLERANCE, residual, ncv, basis, n, settings, at, exchange, work, room,
                 &info);
        if (request != 1 && request != -1)
            break;
        apply(transform, exchange + at[0] - 1, exchange + at[1] - 1);
    }
    if (info == 0)
        dseupd_c(1, "A", select, values, basis, n, 0, "I", n, "LA", sought, TOLERANCE, residual, ncv, basis, n,
                 settings, at, exchange, work, room, &info);
    if (info != 0 || settings[4] < sought)
        return error_set(err, "the graph's eigenvalues lie too close together to be told apart (ARPACK gave %d)", info);
    for (size_t j = 0; j < count; j++) /* they come smallest first */
        memcpy(vectors + j * nodes, basis + ((size_t)sought - 1 - j) * nodes, nodes * sizeof *vectors);
    return true;
}

bool lanczos_solve(const struct walk *walk, size_t count, double *vectors, struct error *err)
{
    static pthread_mutex_t arpack_lock = PTHREAD_MUTEX_INITIALIZER; /* it keeps its state in static variables */
    struct pool pool = {0};
    struct transform transform = {.walk = walk};
    pthread_mutex_lock(&arpack_lock);
    const bool ok =
        prepare(&pool, &transform, count + SPARE_VECTORS, err) && iterate(&pool, &transform, count, vectors, err);
    pthread_mutex_unlock(&arpack_lock);
    pool_release(&pool);
    return ok;
}
