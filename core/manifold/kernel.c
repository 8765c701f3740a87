#include "core/manifold/kernel.h"

#include "core/vector.h"

#include <float.h>
#include <math.h>

/* Squared distances are counted by the exponent and leading 4 bits of their floats, which is to within 3%. */
enum { BIN_SHIFT = 19, BINS = 0x7f800000 >> BIN_SHIFT };

/* Far enough from the smallest float that the division by the densities cannot reach it. */
static const float CUT_EXPONENT = 60;

struct histogram {
    uint32_t count[BINS];
    size_t zeros, others;
};

static double bin_centre(size_t bin)
{
    const uint32_t bits = (uint32_t)(2 * bin + 1) << (BIN_SHIFT - 1);
    float centre;
    memcpy(&centre, &bits, sizeof centre);
    return centre;
}

/* An edge's squared distance in units of its ends' own scales, which are squared distances too. local may be NULL. */
static float relative_distance(const struct graph *graph, const float *local, size_t node, size_t edge)
{
    const float squared = graph->squared_distance[edge];
    return local ? squared / (sqrtf(local[node]) * sqrtf(local[graph->to[edge]])) : squared;
}

static void count_edges(const struct graph *graph, const float *local, struct histogram *histogram)
{
    for (size_t node = 0; node < graph->nodes; node++)
        for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++) {
            const float squared = smaller(relative_distance(graph, local, node, edge), FLT_MAX);
            uint32_t bits;
            memcpy(&bits, &squared, sizeof bits);
            if (squared >= FLT_MIN) {
                histogram->count[bits >> BIN_SHIFT]++;
                histogram->others++;
            } else {
                histogram->zeros++;
            }
        }
}

/* Of the distances that are not 0; 1 if there are none. */
static double binned_quantile(const struct histogram *histogram, double share)
{
    size_t below = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        below += histogram->count[bin];
        if ((double)below > share * (double)histogram->others)
            return bin_centre(bin);
    }
    return 1;
}

/* The sum of the weights, and the slope of its logarithm against that of the scale. */
static double weight_sum(const struct histogram *histogram, double scale, double *slope)
{
    double sum = (double)histogram->zeros, moment = 0;
    for (size_t bin = 0; bin < BINS; bin++)
        if (histogram->count[bin]) {
            const double exponent = bin_centre(bin) / scale, weight = histogram->count[bin] * exp(-exponent);
            sum += weight;
            moment += weight * exponent;
        }
    *slope = moment / sum;
    return sum;
}

void scale_choose(const struct graph *graph, const float *local, struct scale_curve *curve)
{
    struct histogram histogram = {0};
    count_edges(graph, local, &histogram);
    const double lowest = log(binned_quantile(&histogram, 0.01) / 30),
                 highest = log(binned_quantile(&histogram, 0.99) * 30);
    *curve = (struct scale_curve){.scale = 1};
    for (size_t i = 0; i < SCALE_CURVE_POINTS; i++) {
        const double log_scale = lowest + (highest - lowest) * (double)i / (SCALE_CURVE_POINTS - 1);
        double slope;
        curve->log_scale[i] = (float)log_scale;
        curve->log_sum[i] = (float)log(weight_sum(&histogram, exp(log_scale), &slope));
        if (2 * slope > curve->dimension) {
            curve->dimension = 2 * slope;
            curve->scale = exp(log_scale);
        }
    }
}

void scale_local(const struct neighbours *neighbours, size_t rank, float *local)
{
    rank = MIN(rank, neighbours->count);
    float least = INFINITY;
    for (size_t row = 0; row < neighbours->rows; row++) {
        local[row] = rank ? neighbours_row(neighbours, row)[rank - 1].squared_distance : 0;
        if (local[row] >= FLT_MIN)
            least = smaller(least, local[row]);
    }
    for (size_t row = 0; row < neighbours->rows; row++)
        if (local[row] < FLT_MIN)
            local[row] = isfinite(least) ? least : 1;
}

static void weigh_edges(struct graph *graph, double scale, const float *local)
{
    for (size_t node = 0; node < graph->nodes; node++)
        for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++) {
            const float exponent = (float)(relative_distance(graph, local, node, edge) / scale);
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

void kernel_apply(struct graph *graph, struct kernel kernel)
{
    struct scale_curve curve = {.scale = kernel.scale};
    if (kernel.scale <= 0)
        scale_choose(graph, kernel.local, &curve);
    weigh_edges(graph, curve.scale, kernel.local);
    if (kernel.divisors)
        normalise_density(graph, kernel.alpha, kernel.divisors);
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
