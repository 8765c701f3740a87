#include "train/place/edges.h"

#include <math.h>
#include <stdlib.h>

enum {
    NEIGHBOURS = 6,
    LONGEST_TWIG = 4, /* hops: noise in the distances leaves side shoots this long */
};

static const float DOUBT_FACTOR = 0.7F;   /* on an edge's place in the queue */
static const double LONGEST_DETOUR = 2.5; /* of the way through the forest, over an edge's own length */
static const uint32_t NONE = UINT32_MAX;

struct candidate_edge {
    uint32_t from, to;
    float evidence, priority;
};

/* A spanning forest, grown from the strongest edges down, and the last walk through it. */
struct forest {
    const struct separations *separations;
    uint32_t *first_arc, *next_arc, *arc_to; /* a list of arcs per node */
    size_t arcs;
    uint32_t *tree;  /* of each node */
    uint32_t *order; /* of the walk */
    uint32_t *came_from, *hops;
    float *walked_m;
};

/* Breadth first. Returns how many nodes it reached; the last in order is the farthest. */
static size_t walk(struct forest *forest, uint32_t start)
{
    size_t reached = 1;
    forest->order[0] = start;
    forest->came_from[start] = NONE;
    forest->hops[start] = 0;
    forest->walked_m[start] = 0;
    for (size_t at = 0; at < reached; at++) {
        const uint32_t node = forest->order[at];
        for (uint32_t arc = forest->first_arc[node]; arc != NONE; arc = forest->next_arc[arc]) {
            const uint32_t next = forest->arc_to[arc];
            if (next == forest->came_from[node])
                continue;
            forest->order[reached++] = next;
            forest->came_from[next] = node;
            forest->hops[next] = forest->hops[node] + 1;
            forest->walked_m[next] =
                forest->walked_m[node] + separation_between(forest->separations, node, next).length_m;
        }
    }
    return reached;
}

/* In hops: how far a node's tree reaches from it, and how far the node is from the tree's nearer end. */
struct standing {
    uint32_t reach, depth;
};

static struct standing standing_of(struct forest *forest, uint32_t node)
{
    const uint32_t end = forest->order[walk(forest, node) - 1], reach = forest->hops[end];
    return (struct standing){reach, forest->hops[forest->order[walk(forest, end) - 1]] - reach};
}

/* Whether the edge leaves a strand, with no branch. */
static bool may_join(struct forest *forest, struct candidate_edge edge)
{
    const struct standing from = standing_of(forest, edge.from), to = standing_of(forest, edge.to);
    if (edge.evidence < SEPARATION_LEAST_EVIDENCE)
        return MAX(from.depth, to.depth) == 0 && MIN(from.reach, to.reach) >= 2;
    if (forest->separations->to_scale &&
        separation_between(forest->separations, edge.from, edge.to).length_m > EDGES_LONG_M)
        return MAX(from.depth, to.depth) == 0;
    return MIN(from.depth, to.reach) <= LONGEST_TWIG && MIN(to.depth, from.reach) <= LONGEST_TWIG;
}

static void add_arc(struct forest *forest, uint32_t from, uint32_t to)
{
    forest->arc_to[forest->arcs] = to;
    forest->next_arc[forest->arcs] = forest->first_arc[from];
    forest->first_arc[from] = (uint32_t)forest->arcs++;
}

static void grow(struct forest *forest, const struct candidate_edge *candidates, size_t count)
{
    for (uint32_t node = 0; node < forest->separations->clouds; node++) {
        forest->first_arc[node] = NONE;
        forest->tree[node] = node;
    }
    for (const struct candidate_edge *edge = candidates; edge < candidates + count; edge++) {
        if (forest->tree[edge->from] == forest->tree[edge->to] || !may_join(forest, *edge))
            continue;
        for (size_t i = 0, reached = walk(forest, edge->to); i < reached; i++)
            forest->tree[forest->order[i]] = forest->tree[edge->from];
        add_arc(forest, edge->from, edge->to);
        add_arc(forest, edge->to, edge->from);
    }
}

/* The neighbour search wants distances, and more evidence is nearer. */
static void remoteness(const void *context, size_t from, float *squared_distance)
{
    const struct separations *separations = context;
    for (size_t to = 0; to < separations->clouds; to++)
        squared_distance[to] = 1 / (1 + fmaxf(separation_between(separations, from, to).evidence, 0));
}

static int strongest_first(const void *a, const void *b)
{
    const struct candidate_edge *one = a, *other = b;
    return (one->priority < other->priority) - (one->priority > other->priority);
}

static size_t list_candidates(const struct separations *separations, const uint8_t *doubts,
                              const struct neighbours *near, struct candidate_edge *list)
{
    size_t count = 0;
    for (uint32_t from = 0; from < near->rows; from++)
        for (size_t k = 0; k < near->count; k++) {
            const uint32_t to = neighbours_row(near, from)[k].index;
            const struct separation pair = separation_between(separations, from, to);
            const float doubt = doubts ? (float)doubts[from * separations->clouds + to] : 0;
            list[count] = (struct candidate_edge){from, to, pair.evidence, pair.evidence * powf(DOUBT_FACTOR, doubt)};
            count += list[count].evidence >= EDGES_LEAST_END_EVIDENCE;
        }
    qsort(list, count, sizeof *list, strongest_first);
    return count;
}

static size_t keep_agreeing(struct forest *forest, const struct neighbours *near, struct edge *edges)
{
    size_t count = 0;
    for (uint32_t from = 0; from < near->rows; from++) {
        walk(forest, from);
        for (size_t k = 0; k < near->count; k++) {
            const uint32_t to = neighbours_row(near, from)[k].index;
            const struct separation direct = separation_between(forest->separations, from, to);
            if (forest->tree[to] == forest->tree[from] &&
                (forest->hops[to] == 1 || direct.evidence >= SEPARATION_LEAST_EVIDENCE) &&
                forest->walked_m[to] <= LONGEST_DETOUR * direct.length_m)
                edges[count++] = (struct edge){from, to, direct.length_m * direct.length_m};
        }
    }
    return count;
}

bool edges_choose(struct pool *pool, const struct separations *separations, const uint8_t *doubts, struct graph *graph,
                  struct error *err)
{
    const size_t nodes = separations->clouds;
    struct forest forest = {separations,
                            .first_arc = POOL_NEW(pool, uint32_t, nodes),
                            .next_arc = POOL_NEW(pool, uint32_t, 2 * nodes),
                            .arc_to = POOL_NEW(pool, uint32_t, 2 * nodes),
                            .tree = POOL_NEW(pool, uint32_t, nodes),
                            .order = POOL_NEW(pool, uint32_t, nodes),
                            .came_from = POOL_NEW(pool, uint32_t, nodes),
                            .hops = POOL_NEW(pool, uint32_t, nodes),
                            .walked_m = POOL_NEW(pool, float, nodes)};
    struct candidate_edge *candidates = POOL_NEW(pool, struct candidate_edge, nodes * NEIGHBOURS);
    struct edge *edges = POOL_NEW(pool, struct edge, nodes * NEIGHBOURS);
    struct neighbours near;
    if (!pool_ok(pool, err) || !neighbours_by_metric(pool, nodes, remoteness, separations, NEIGHBOURS, &near, err))
        return false;
    grow(&forest, candidates, list_candidates(separations, doubts, &near, candidates));
    return graph_from_edges(pool, nodes, edges, keep_agreeing(&forest, &near, edges), graph, err);
}
