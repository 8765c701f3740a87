#include "train/chains.h"

#include "core/dense.h"
#include "core/graph/diffusion.h"
#include "core/graph/kernel.h"
#include "train/edges.h"

#include <stdlib.h>
#include <string.h>

enum {
    FARTHEST_PARTNER = 16, /* places along a chain between two clouds whose distance is used to space it */
    SPACING_ROUNDS = 3,
    SHORTEST_RING = 12,
};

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

static void number(struct ordering *ordering, const struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++)
        ordering->place[chain->links[i].cloud] = (uint32_t)i;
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
    number(ordering, chain);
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
    kernel_gaussian(&graph, 0.4, local);
    kernel_normalise_density(&graph, 1, divisors);
    if (!diffusion_map_build(pool, &graph, 1, &map, err))
        return false;
    for (size_t i = 0; i < chain->count; i++)
        chain->links[i].along_m = *matrix_row(map.vectors, i);
    qsort(chain->links, chain->count, sizeof *chain->links, by_place);
    return true;
}

static void add_spring(struct band stiffness, double *forces, size_t from, size_t to, struct separation separation,
                       double trust)
{
    /* Past the noise, the law of coherence is itself off by some share of the length. */
    const double weight = trust / (separation.variance_m2 + pow(0.1 * separation.length_m, 2) + 1e-6);
    stiffness.data[from * (stiffness.width + 1)] += weight;
    stiffness.data[to * (stiffness.width + 1)] += weight;
    stiffness.data[from * (stiffness.width + 1) + to - from] -= weight;
    forces[from] -= weight * separation.length_m;
    forces[to] += weight * separation.length_m;
}

/* The positions that fit all edges' lengths in least squares. They also undo the swaps of close neighbours that the
 * eigenvector leaves where it is flat. */
static bool space(struct pool *pool, struct ordering *ordering, struct chain *chain, struct error *err)
{
    const struct graph *graph = &ordering->graph;
    const size_t width = MIN(FARTHEST_PARTNER, chain->count - 1);
    const struct band stiffness = {POOL_NEW(pool, double, chain->count *(width + 1)), chain->count, width};
    double *along_m = POOL_NEW(pool, double, chain->count);
    if (!pool_ok(pool, err))
        return false;
    number(ordering, chain);
    stiffness.data[0] = 1; /* holds the first in place */
    for (size_t i = 0; i + 1 < chain->count; i++) {
        const size_t cloud = chain->links[i].cloud;
        add_spring(stiffness, along_m, i, i + 1,
                   separation_between(ordering->separations, cloud, chain->links[i + 1].cloud), 1e-3);
        for (size_t e = graph->first[cloud] + 1; e < graph->first[cloud + 1]; e++) {
            const size_t partner = ordering->place[graph->to[e]];
            if (partner > i && partner - i <= width)
                add_spring(stiffness, along_m, i, partner,
                           separation_between(ordering->separations, cloud, graph->to[e]), 1);
        }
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
    if (chain->count >= SHORTEST_RING && across.evidence >= EDGES_LEAST_EVIDENCE && across.length_m < length_m / 8)
        chain->round_m = length_m + across.length_m;
    return done;
}

bool chains_find(struct pool *pool, const struct separations *separations, struct chains *chains, struct error *err)
{
    const size_t clouds = separations->clouds;
    struct ordering ordering = {separations, .place = POOL_NEW(pool, uint32_t, clouds)};
    struct components parts;
    if (!edges_choose(pool, separations, &ordering.graph, err) || !graph_components(pool, &ordering.graph, &parts, err))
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
