#include "core/manifold/walk.h"

#include "core/manifold/kernel.h"
#include "core/vector.h"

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
