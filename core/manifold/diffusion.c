#include "core/manifold/diffusion.h"

#include "core/manifold/eigen.h"
#include "core/manifold/kernel.h"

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
    return eigen_solve(graph, EIGEN_AUTOMATIC, map->values, map->vectors, err);
}

/* A kernel cut down to neighbours can have negative eigenvalues. A coordinate's sign means nothing, so theirs is
 * dropped, and the time need not be whole. */
static double decay(double value, double time)
{
    return pow(fabs(value), time);
}

void diffusion_coordinates(const double *values, double time, struct matrix psi, struct matrix coordinates)
{
    for (size_t j = 0; j < coordinates.cols; j++) {
        const float gain = (float)decay(values[j], time);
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
