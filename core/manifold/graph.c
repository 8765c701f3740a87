#include "core/manifold/graph.h"

#include "core/vector.h"

#include <stdlib.h>

static void append(struct graph *graph, size_t *next, uint32_t from, uint32_t to, float squared_distance)
{
    graph->to[next[from]] = to;
    graph->squared_distance[next[from]++] = squared_distance;
}

/* Enters each node's edge to itself, and every other edge at both its ends. */
static void enter_edges(struct graph *graph, const struct neighbours *neighbours, size_t *next)
{
    for (size_t i = 0; i < graph->nodes * neighbours->count; i++)
        next[neighbours->lists[i].index]++;
    for (uint32_t node = 0; node < graph->nodes; node++) {
        graph->first[node + 1] = graph->first[node] + 1 + neighbours->count + next[node];
        next[node] = graph->first[node];
        append(graph, next, node, node, 0);
    }
    for (uint32_t node = 0; node < graph->nodes; node++)
        for (size_t i = 0; i < neighbours->count; i++) {
            const struct neighbour other = neighbours_row(neighbours, node)[i];
            append(graph, next, node, other.index, other.squared_distance);
            append(graph, next, other.index, node, other.squared_distance);
        }
}

/* past[j] is one more than the place of the latest edge to node j. */
static void merge_repeats(struct graph *graph, size_t *past)
{
    memset(past, 0, graph->nodes * sizeof *past);
    size_t kept = 0, edge = 0;
    for (size_t node = 0; node < graph->nodes; node++) {
        for (; edge < graph->first[node + 1]; edge++) {
            const uint32_t to = graph->to[edge];
            const float squared = graph->squared_distance[edge];
            if (past[to] > graph->first[node]) {
                graph->squared_distance[past[to] - 1] = smaller(graph->squared_distance[past[to] - 1], squared);
                continue;
            }
            graph->to[kept] = to;
            graph->squared_distance[kept] = squared;
            graph->weight[kept] = 1;
            past[to] = ++kept;
        }
        graph->first[node + 1] = kept;
    }
}

bool graph_from_neighbours(struct pool *pool, const struct neighbours *neighbours, struct graph *graph,
                           struct error *err)
{
    const size_t nodes = neighbours->rows, room = nodes * (1 + 2 * neighbours->count);
    *graph = (struct graph){nodes, POOL_NEW(pool, size_t, nodes + 1), POOL_NEW(pool, uint32_t, room),
                            POOL_NEW(pool, float, room), POOL_NEW(pool, float, room)};
    size_t *per_node = pool_ok(pool, err) ? NEW(size_t, nodes, err) : NULL;
    if (!per_node)
        return false;
    enter_edges(graph, neighbours, per_node);
    merge_repeats(graph, per_node);
    free(per_node);
    return true;
}

/* Gives the mark to all nodes that can be reached from start, lists them breadth first, and returns their number. */
static size_t spread(const struct graph *graph, uint32_t start, uint32_t mark, uint32_t *marks, uint32_t *queue)
{
    size_t count = 1;
    queue[0] = start;
    marks[start] = mark;
    for (size_t at = 0; at < count; at++)
        for (size_t edge = graph->first[queue[at]]; edge < graph->first[queue[at] + 1]; edge++)
            if (marks[graph->to[edge]] != mark && graph->weight[edge] > 0) {
                marks[graph->to[edge]] = mark;
                queue[count++] = graph->to[edge];
            }
    return count;
}

bool graph_components(struct pool *pool, const struct graph *graph, struct components *components, struct error *err)
{
    const uint32_t unseen = UINT32_MAX, scouted = UINT32_MAX - 1;
    uint32_t *marks = POOL_NEW(pool, uint32_t, graph->nodes), *queue = POOL_NEW(pool, uint32_t, graph->nodes);
    *components = (struct components){0, marks, queue};
    if (!pool_ok(pool, err))
        return false;
    for (size_t node = 0; node < graph->nodes; node++)
        marks[node] = unseen;
    for (uint32_t node = 0; node < graph->nodes; node++)
        if (marks[node] == unseen) {
            const uint32_t end = queue[spread(graph, node, scouted, marks, queue) - 1];
            queue += spread(graph, end, (uint32_t)components->count++, marks, queue);
        }
    return true;
}
