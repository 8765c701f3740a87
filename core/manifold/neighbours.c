#include "core/manifold/neighbours.h"

#include <math.h>
#include <stdlib.h>

/* While a search runs, each list is a heap with its farthest entry on top. This puts an entry in the top's place. */
static void replace_top(struct neighbour *heap, size_t count, struct neighbour entry)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count)
            child += heap[child + 1].squared_distance > heap[child].squared_distance;
        if (heap[child].squared_distance <= entry.squared_distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

bool neighbours_start(struct pool *pool, size_t rows, size_t count, struct neighbours *found, struct error *err)
{
    *found = (struct neighbours){rows, count, pool_new(pool, rows, MAX(count, 1) * sizeof(struct neighbour))};
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < rows * count; i++)
        found->lists[i].squared_distance = INFINITY;
    return true;
}

void neighbours_offer(struct neighbours *found, size_t row, struct neighbour candidate)
{
    if (found->count && candidate.squared_distance < neighbours_bound(found, row))
        replace_top(neighbours_row(found, row), found->count, candidate);
}

void neighbours_sort(struct neighbours *found)
{
    for (size_t row = 0; row < found->rows; row++) {
        struct neighbour *heap = neighbours_row(found, row);
        for (size_t left = found->count; left-- > 1;) {
            const struct neighbour farthest = heap[0];
            replace_top(heap, left, heap[left]);
            heap[left] = farthest;
        }
    }
}

bool neighbours_by_metric(struct pool *pool, size_t nodes, pair_metric *metric, const void *context, size_t count,
                          struct neighbours *found, struct error *err)
{
    if (!neighbours_start(pool, nodes, MIN(count, MAX(nodes, 1) - 1), found, err))
        return false;
    float *squared_distance = NEW(float, nodes, err);
    if (!squared_distance)
        return false;
    for (size_t from = 0; from < nodes; from++) {
        metric(context, from, squared_distance);
        for (size_t to = 0; to < nodes; to++)
            if (to != from)
                neighbours_offer(found, from, (struct neighbour){(uint32_t)to, squared_distance[to]});
    }
    free(squared_distance);
    neighbours_sort(found);
    return true;
}
