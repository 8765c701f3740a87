#include "core/manifold/transform.h"

#include <math.h>
#include <string.h>

enum {
    COSTLY_DEGREE = 25, /* of the polynomial: about what an inverse by conjugate gradients costs */
    HIGHEST_DEGREE = 200,
};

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

bool transform_apply(const struct transform *transform, double *vector, struct error *err)
{
    walk_deflate(transform->walk, vector);
    if (transform->resolvent.factor.data)
        return resolvent_apply(&transform->resolvent, vector) ||
               error_set(err, "the graph is so nearly disconnected that its eigenvectors cannot be found");
    apply_polynomial(transform, vector);
    walk_deflate(transform->walk, vector);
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

bool transform_build(struct pool *pool, const struct walk *walk, size_t count, struct transform *transform,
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
