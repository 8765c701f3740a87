#include "train/place/chains.h"

#include "core/dense.h"
#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "train/place/constants.h"
#include "train/place/edges.h"

#include <stdlib.h>
#include <string.h>

enum {
    FARTHEST_PARTNER = 4, /* places along a chain between two clouds whose distance is used to space it */
    LONGEST_TANGLE = 5,
    SPACING_ROUNDS = 2,
    SHORTEST_RING = 12,
};

/* Past this, a distance is biased by the few echoes that barely move: its steps add up to a better one. */
static const float LONGEST_SHORTCUT_M = 0.04F;

struct ordering {
    const struct separations *separations;
    struct graph graph;
    uint32_t *place; /* of each cloud in its chain */
};

static int by_place(const void *a, const void *b)
{
    const struct link *one = a, *other = b;
    return (one->along_m > other->along_m) - (one->along_m < other->along_m);
}

void chain_reverse(struct link *links, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        const struct link link = links[i];
        links[i] = links[count - 1 - i];
        links[count - 1 - i] = link;
    }
}

/* Each node's scale is its longest edge, so that the walk crosses the widest gap in a hand-made sweep. */
static bool order_by_first_eigenvector(struct pool *pool, struct ordering *ordering, struct chain *chain,
                                       struct error *err)
{
    const struct graph *whole = &ordering->graph;
    size_t count = 0;
    for (size_t i = 0; i < chain->count; i++)
        count += whole->first[chain->links[i].cloud + 1] - whole->first[chain->links[i].cloud];
    struct edge *edges = POOL_NEW(pool, struct edge, count);
    float *local = POOL_NEW(pool, float, chain->count), *divisors = POOL_NEW(pool, float, chain->count);
    if (!pool_ok(pool, err))
        return false;
    for (uint32_t i = 0; i < chain->count; i++)
        ordering->place[chain->links[i].cloud] = i;
    count = 0;
    for (uint32_t i = 0; i < chain->count; i++)
        for (size_t e = whole->first[chain->links[i].cloud] + 1; e < whole->first[chain->links[i].cloud + 1]; e++) {
            edges[count++] = (struct edge){i, ordering->place[whole->to[e]], whole->squared_distance[e]};
            local[i] = fmaxf(local[i], whole->squared_distance[e]);
        }
    struct graph graph;
    struct diffusion_map map;
    if (!graph_from_edges(pool, chain->count, edges, count, &graph, err))
        return false;
    kernel_apply(&graph, (struct kernel){0.4, local, 1, divisors});
    if (!diffusion_map_build(pool, &graph, 1, &map, err))
        return false;
    for (size_t i = 0; i < chain->count; i++)
        chain->links[i].along_m = *matrix_row(map.vectors, i);
    qsort(chain->links, chain->count, sizeof *chain->links, by_place);
    return true;
}

/* Between the clouds at two places; none past the chain's ends. */
static float evidence_at(const struct ordering *ordering, const struct chain *chain, size_t one, size_t other)
{
    if (one >= chain->count || other >= chain->count)
        return 0;
    return separation_between(ordering->separations, chain->links[one].cloud, chain->links[other].cloud).evidence;
}

/* The eigenvector may swap close neighbours, most of all where it is flat. Turns short runs round while that makes the
 * chain likelier. */
static void untangle(const struct ordering *ordering, struct chain *chain)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t first = 0; first < chain->count; first++)
            for (size_t last = first + 1; last < MIN(first + LONGEST_TANGLE, chain->count); last++)
                if (evidence_at(ordering, chain, first - 1, last) + evidence_at(ordering, chain, first, last + 1) >
                    evidence_at(ordering, chain, first - 1, first) + evidence_at(ordering, chain, last, last + 1) +
                        0.1F) {
                    chain_reverse(chain->links + first, last - first + 1);
                    changed = true;
                }
    }
}

static void add_spring(struct band stiffness, double *forces, size_t from, size_t to, struct separation separation)
{
    const double weight = 1 / (separation.variance_m2 + pow(GAP_ERROR * separation.length_m, 2) + 1e-6);
    stiffness.data[from * (stiffness.width + 1)] += weight;
    stiffness.data[to * (stiffness.width + 1)] += weight;
    stiffness.data[from * (stiffness.width + 1) + to - from] -= weight;
    forces[from] -= weight * separation.length_m;
    forces[to] += weight * separation.length_m;
}

/* The positions that fit the lengths between neighbours, and the short ones past them, in least squares. */
static bool space(struct pool *pool, struct ordering *ordering, struct chain *chain, struct error *err)
{
    const size_t width = MIN(FARTHEST_PARTNER, chain->count - 1);
    const struct band stiffness = {POOL_NEW(pool, double, chain->count *(width + 1)), chain->count, width};
    double *along_m = POOL_NEW(pool, double, chain->count);
    if (!pool_ok(pool, err))
        return false;
    untangle(ordering, chain);
    stiffness.data[0] = 1; /* holds the first in place */
    for (size_t from = 0; from < chain->count; from++)
        for (size_t to = from + 1; to < MIN(from + width + 1, chain->count); to++) {
            const struct separation separation =
                separation_between(ordering->separations, chain->links[from].cloud, chain->links[to].cloud);
            if (to == from + 1 ||
                (separation.length_m < LONGEST_SHORTCUT_M && separation.evidence >= SEPARATION_LEAST_EVIDENCE))
                add_spring(stiffness, along_m, from, to, separation);
        }
    if (!dense_band_factor(stiffness, err))
        return false;
    dense_band_solve(stiffness, along_m);
    for (size_t i = 0; i < chain->count; i++)
        chain->links[i].along_m = along_m[i];
    qsort(chain->links, chain->count, sizeof *chain->links, by_place);
    return true;
}

static bool arrange(struct ordering *ordering, struct chain *chain, struct error *err)
{
    if (chain->count < 2)
        return true;
    struct pool scratch = {0};
    bool done = order_by_first_eigenvector(&scratch, ordering, chain, err);
    for (size_t round = 0; done && round < SPACING_ROUNDS; round++)
        done = space(&scratch, ordering, chain, err);
    pool_release(&scratch);

    const struct link first = chain->links[0], last = chain->links[chain->count - 1];
    const struct separation across = separation_between(ordering->separations, first.cloud, last.cloud);
    const double length_m = last.along_m - first.along_m;
    if (chain->count >= SHORTEST_RING && across.evidence >= EDGES_LEAST_END_EVIDENCE && across.length_m < length_m / 8)
        chain->round_m = length_m + across.length_m;
    return done;
}

bool chains_find(struct pool *pool, const struct separations *separations, const uint8_t *doubts, struct chains *chains,
                 struct error *err)
{
    const size_t clouds = separations->clouds;
    struct ordering ordering = {separations, .place = POOL_NEW(pool, uint32_t, clouds)};
    struct components parts;
    if (!edges_choose(pool, separations, doubts, &ordering.graph, err) ||
        !graph_components(pool, &ordering.graph, &parts, err))
        return false;
    *chains = (struct chains){POOL_NEW(pool, struct chain, parts.count), parts.count};
    struct link *links = POOL_NEW(pool, struct link, clouds + parts.count);
    if (!pool_ok(pool, err))
        return false;
    for (size_t part = 0; part < parts.count; part++) {
        struct chain *chain = &chains->chains[part];
        chain->links = links;
        for (size_t cloud = 0; cloud < clouds; cloud++)
            if (parts.of_node[cloud] == part)
                links[chain->count++].cloud = cloud;
        links += chain->count + 1;
        if (!arrange(&ordering, chain, err))
            return false;
    }
    return true;
}
