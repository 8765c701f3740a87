/* Points and graphs for the tests of core/graph and core/metric. */
#ifndef TESTS_CORE_MANIFOLD_SHAPES_H
#define TESTS_CORE_MANIFOLD_SHAPES_H

#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "core/manifold/neighbours.h"
#include "core/random.h"
#include "tests/check.h"

/* What one test takes is freed when it ends. */
static struct pool pool;
static struct error err;

static inline int release(void **state)
{
    pool_release(&pool);
    return 0;
}

#define POOLED_TEST(name) cmocka_unit_test_teardown(name, release)

static inline void *take(size_t count, size_t item_bytes)
{
    void *items = pool_new(&pool, count, item_bytes);
    assert_that(items, "out of memory");
    return items;
}

static inline struct matrix zeros(size_t rows, size_t cols)
{
    return matrix_view(take(rows * cols, sizeof(float)), rows, cols);
}

static inline struct matrix gaussian_points(size_t rows, size_t cols, float deviation, uint64_t seed)
{
    const struct matrix points = zeros(rows, cols);
    random_noise(&(struct random){seed}, deviation, points.data, rows * cols);
    return points;
}

/* Evenly spaced over part of the unit circle, in the first two of cols dimensions, with noise in all. */
static inline struct matrix arc_points(size_t rows, size_t cols, double turns, float noise)
{
    const struct matrix points = gaussian_points(rows, cols, noise, 7);
    for (size_t i = 0; i < rows; i++) {
        matrix_row(points, i)[0] += (float)cos(2 * M_PI * turns * (double)i / (double)rows);
        matrix_row(points, i)[1] += (float)sin(2 * M_PI * turns * (double)i / (double)rows);
    }
    return points;
}

static inline struct graph graph_of(struct matrix points, size_t neighbours)
{
    struct neighbours nearest;
    struct graph graph;
    assert_ok(nearest_among(&pool, points, neighbours, &nearest, &err), &err);
    assert_ok(graph_from_neighbours(&pool, &nearest, &graph, &err), &err);
    return graph;
}

static inline struct diffusion_map map_of(const struct graph *graph, size_t dimensions)
{
    struct diffusion_map map;
    assert_ok(diffusion_map_build(&pool, graph, dimensions, &map, &err), &err);
    return map;
}

#endif
