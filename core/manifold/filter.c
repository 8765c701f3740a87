#include "core/manifold/filter.h"

#include "core/manifold/kernel.h"
#include "core/manifold/nearest.h"
#include "core/vector.h"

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

bool filter_diffusion_graph(struct pool *pool, struct matrix coordinates, size_t neighbours, double scale,
                            struct graph *graph, struct error *err)
{
    struct pool scratch = {0};
    struct neighbours nearest;
    const bool ok = nearest_among(&scratch, coordinates, neighbours, &nearest, err) &&
                    graph_from_neighbours(pool, &nearest, graph, err);
    pool_release(&scratch);
    if (ok)
        kernel_apply(graph, (struct kernel){.scale = scale});
    return ok;
}

VECTORISED void filter_graph_learn(const struct diffusion_map *map, struct matrix signal, struct matrix dictionary)
{
    for (size_t j = 0; j < dictionary.rows; j++)
        memset(matrix_row(dictionary, j), 0, dictionary.cols * sizeof(float));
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

void filter_graph_apply(struct matrix dictionary, struct matrix psi, struct matrix filtered)
{
    const size_t dimensions = dictionary.rows - 1;
    for (size_t row = 0; row < filtered.rows; row++)
        memcpy(matrix_row(filtered, row), dictionary.data, filtered.cols * sizeof(float));
    matrix_multiply(1, matrix_cols(psi, 0, dimensions), AS_IS, matrix_rows(dictionary, 1, dimensions), AS_IS, 1,
                    filtered);
}
