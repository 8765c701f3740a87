#include "core/manifold/lanczos.h"

#include "core/manifold/transform.h"
#include "core/random.h"

#include <arpack.h>
#include <pthread.h>
#include <string.h>

enum {
    SPARE_VECTORS = 2, /* sought beyond those wanted, which hastens the last of them */
    MOST_RESTARTS = 300,
};
static const double TOLERANCE = 1e-9, ROUGH_TOLERANCE = 0.05;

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

size_t lanczos_basis(size_t count)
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

bool lanczos_solve(const struct walk *walk, size_t count, double *vectors, struct error *err)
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
