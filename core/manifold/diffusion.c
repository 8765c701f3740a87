#include "core/manifold/diffusion.h"

#include "core/manifold/eigen.h"
#include "core/manifold/kernel.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

bool diffusion_map_build(struct pool *pool, const struct graph *graph, size_t dimensions, struct diffusion_map *map,
                         struct error *err)
{
    if (graph->nodes < 2)
        return error_set(err, "a diffusion map needs at least 2 points, not %zu", graph->nodes);
    dimensions = MIN(dimensions, graph->nodes - 1);
    *map = (struct diffusion_map){POOL_NEW(pool, double, dimensions), matrix_new(pool, graph->nodes, dimensions),
                                  POOL_NEW(pool, float, graph->nodes)};
    if (!pool_ok(pool, err))
        return false;
    double total = 0;
    for (size_t node = 0; node < graph->nodes; node++)
        total += kernel_degree(graph, node);
    for (size_t node = 0; node < graph->nodes; node++)
        map->stationary[node] = (float)(kernel_degree(graph, node) / total);
    return eigen_solve(graph, map->values, map->vectors, err);
}

/* A kernel cut down to neighbours can have negative eigenvalues. A coordinate's sign means nothing, so theirs is
 * dropped, and the time need not be whole. */
void diffusion_coordinates(const double *values, double time, struct matrix psi, struct matrix coordinates)
{
    for (size_t j = 0; j < coordinates.cols; j++) {
        const float gain = (float)pow(fabs(values[j]), time);
        for (size_t row = 0; row < coordinates.rows; row++)
            matrix_row(coordinates, row)[j] = gain * matrix_row(psi, row)[j];
    }
}

double diffusion_relaxation_time(double value)
{
    return value > 0 ? 1 / fmax(-log(value), 1e-12) : 0;
}

size_t diffusion_dimensions(const double *values, size_t count)
{
    size_t dimensions = MIN(count, 1);
    double widest = 0;
    for (size_t j = 1; j < count; j++) {
        /* One step is added to both, or else the ratios among negligible eigenvalues would win. */
        const double gap = (diffusion_relaxation_time(values[j - 1]) + 1) / (diffusion_relaxation_time(values[j]) + 1);
        if (gap > widest) {
            widest = gap;
            dimensions = j;
        }
    }
    return dimensions;
}

bool filter_nonlocal(const struct graph *graph, size_t steps, struct matrix signal, struct error *err)
{
    struct pool pool = {0};
    const struct matrix before = matrix_new(&pool, signal.rows, signal.cols);
    const bool ok = pool_ok(&pool, err);
    for (size_t step = 0; ok && step < steps; step++) {
        for (size_t row = 0; row < signal.rows; row++)
            memcpy(matrix_row(before, row), matrix_row(signal, row), signal.cols * sizeof(float));
        markov_step(graph, before, signal);
    }
    pool_release(&pool);
    return ok;
}

bool filter_diffusion(struct matrix coordinates, size_t neighbours, size_t steps, struct matrix signal,
                      struct error *err)
{
    struct pool lists = {0}, pool = {0};
    struct neighbours nearest;
    struct graph graph;
    bool ok = nearest_among(&lists, coordinates, neighbours, &nearest, err) &&
              graph_from_neighbours(&pool, &nearest, &graph, err);
    pool_release(&lists);
    if (ok)
        kernel_apply(&graph, (struct kernel){0});
    ok = ok && filter_nonlocal(&graph, steps, signal, err);
    pool_release(&pool);
    return ok;
}

/* Row j of the dictionary, which is 0 to begin with, becomes lambda_j <signal, psi_j>, under the stationary
 * distribution, in which the psi are orthonormal. Row 0 is the trivial pair's. */
VECTORISED static void expand(const struct diffusion_map *map, struct matrix signal, struct matrix dictionary)
{
    /* The mean comes out first, or a large one would leak into the other rows through the rounding of psi. */
    float *mean = matrix_row(dictionary, 0);
    const float *origin = matrix_row(signal, 0);
    for (size_t node = 0; node < signal.rows; node++)
        for (size_t k = 0; k < signal.cols; k++)
            mean[k] += map->stationary[node] * (matrix_row(signal, node)[k] - origin[k]);
    vector_add(mean, 1, origin, signal.cols);
    for (size_t node = 0; node < signal.rows; node++)
        for (size_t j = 1; j < dictionary.rows; j++) {
            const float gain =
                (float)map->values[j - 1] * map->stationary[node] * matrix_row(map->vectors, node)[j - 1];
            for (size_t k = 0; k < signal.cols; k++)
                matrix_row(dictionary, j)[k] += gain * (matrix_row(signal, node)[k] - mean[k]);
        }
}

bool filter_graph(const struct diffusion_map *map, struct matrix signal, struct matrix psi, struct matrix filtered,
                  struct error *err)
{
    const struct matrix dictionary =
        matrix_view(NEW(float, (1 + psi.cols) * signal.cols, err), 1 + psi.cols, signal.cols);
    if (!dictionary.data)
        return false;
    expand(map, signal, dictionary);
    for (size_t row = 0; row < filtered.rows; row++)
        memcpy(matrix_row(filtered, row), dictionary.data, filtered.cols * sizeof(float));
    matrix_multiply(1, psi, AS_IS, matrix_rows(dictionary, 1, psi.cols), AS_IS, 1, filtered);
    free(dictionary.data);
    return true;
}
