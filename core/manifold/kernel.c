#include "core/manifold/kernel.h"

#include "core/manifold/scale.h"
#include "core/vector.h"

/* Far enough from the smallest float that the division by the densities cannot reach it. */
static const float CUT_EXPONENT = 60;

static void weigh_edges(struct graph *graph, double scale, const float *local)
{
    for (size_t node = 0; node < graph->nodes; node++)
        for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++) {
            const float exponent = (float)(kernel_relative(graph, local, node, edge) / scale);
            graph->weight[edge] = exponent < CUT_EXPONENT ? expf(-exponent) : 0;
        }
}

double kernel_degree(const struct graph *graph, size_t node)
{
    double degree = 0;
    for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
        degree += graph->weight[edge];
    return degree;
}

static void normalise_density(struct graph *graph, double alpha, float *divisors)
{
    for (size_t node = 0; node < graph->nodes; node++)
        divisors[node] = (float)pow(kernel_degree(graph, node), alpha);
    for (size_t node = 0; node < graph->nodes; node++)
        for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            graph->weight[edge] /= divisors[node] * divisors[graph->to[edge]];
}

double kernel_apply(struct graph *graph, struct kernel kernel)
{
    struct scale_curve curve = {.scale = kernel.scale};
    if (kernel.scale <= 0)
        scale_choose(graph, kernel.local, &curve);
    weigh_edges(graph, curve.scale, kernel.local);
    if (kernel.divisors)
        normalise_density(graph, kernel.alpha, kernel.divisors);
    return curve.scale;
}

VECTORISED void markov_step(const struct graph *graph, struct matrix before, struct matrix after)
{
    for (size_t node = 0; node < graph->nodes; node++) {
        float *sum = matrix_row(after, node);
        const float share = (float)(1 / kernel_degree(graph, node));
        memset(sum, 0, after.cols * sizeof *sum);
        for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            vector_add(sum, share * graph->weight[edge], matrix_row(before, graph->to[edge]), after.cols);
    }
}
