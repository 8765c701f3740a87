#include "core/manifold/resolvent.h"

#include "core/vector.h"

enum { BAND_PER_EDGE = 6, MOST_STEPS = 500 };
static const double SHIFT = 1e-11; /* just enough for the band to be positive definite after rounding */
static const double TOLERANCE = 1e-7;
static const uint32_t FREE = UINT32_MAX;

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

bool resolvent_build(struct pool *pool, const struct walk *walk, bool merge, struct resolvent *resolvent,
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

bool resolvent_apply(const struct resolvent *resolvent, double *vector)
{
    if (resolvent->factor.size < resolvent->walk->nodes)
        return conjugate_gradients(resolvent, vector);
    solve_groups(resolvent, vector, 0, vector);
    return true;
}
