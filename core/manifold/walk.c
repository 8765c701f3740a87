#include "core/manifold/walk.h"

#include "core/manifold/kernel.h"
#include "core/vector.h"

#include <math.h>
#include <string.h>

enum { BAND_PER_EDGE = 6, MOST_STEPS = 500 };
static const double SHIFT = 1e-11; /* just enough for the band to be positive definite after rounding */
static const double TOLERANCE = 1e-7;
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

bool walk_build(struct pool *pool, const struct graph *graph, struct walk *walk, struct error *err)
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

/* The degrees stay apart from the weights, in double precision: rounded together, they would move the eigenvalues by
 * more than those of a long curve differ. */
VECTORISED void walk_apply(const struct walk *walk, const double *vector, double *product)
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

VECTORISED static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void walk_deflate(const struct walk *walk, double *vector)
{
    for (size_t part = 0; part < walk->components.count; part++) {
        const size_t start = walk->part_first[part], end = walk->part_first[part + 1];
        const double along = dot(vector + start, walk->root_degree + start, end - start) / walk->part_degree[part];
        for (size_t node = start; node < end; node++)
            vector[node] -= along * walk->root_degree[node];
    }
}

double walk_dot(const struct walk *walk, const double *a, const double *b)
{
    return dot(a, b, walk->nodes);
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
        if (energy <= TOLERANCE * TOLERANCE * first_energy)
            return true;
        for (size_t node = 0; node < walk->nodes; node++)
            direction[node] = product[node] + recall * direction[node];
        walk_apply(walk, direction, product);
        for (size_t node = 0; node < walk->nodes; node++)
            product[node] = (1 + SHIFT) * direction[node] - product[node];
        const double length = energy / walk_dot(walk, direction, product);
        for (size_t node = 0; node < walk->nodes; node++) {
            solution[node] += length * direction[node];
            residual[node] -= length * product[node];
        }
    }
    return false;
}

/* Turns b into x. Returns false if the steps do not converge. */
static bool resolvent_apply(const struct resolvent *resolvent, double *vector)
{
    if (resolvent->factor.size < resolvent->walk->nodes)
        return conjugate_gradients(resolvent, vector);
    solve_groups(resolvent, vector, 0, vector);
    return true;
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
