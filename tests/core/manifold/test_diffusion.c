#include "core/manifold/diffusion.h"
#include "core/manifold/extension.h"
#include "core/manifold/kernel.h"
#include "core/vector.h"
#include "tests/core/manifold/shapes.h"

static struct matrix identity(size_t size)
{
    const struct matrix matrix = zeros(size, size);
    for (size_t i = 0; i < size; i++)
        matrix_row(matrix, i)[i] = 1;
    return matrix;
}

static void repeated_edges_merge_and_cut_edges_part_the_graph(void **state)
{
    struct neighbour lists[][2] = {{{2, 9}, {0, 0}}, {{3, 1}, {1, 5}}, {{0, 4}, {3, 1e4F}}, {{3, 0}, {3, 0}}};
    struct graph graph;
    struct components parts;
    assert_ok(graph_from_neighbours(&pool, &(struct neighbours){4, 2, *lists}, &graph, &err), &err);
    assert_int_equal(graph.first[4], 4 + 2 * 3);
    assert_ok(graph_components(&pool, &graph, &parts, &err), &err);
    assert_int_equal(parts.count, 1);

    kernel_apply(&graph, (struct kernel){2, .local = (const float[]){1, 1, 16, 1}});
    assert_near(kernel_degree(&graph, 0), 1 + exp(-4. / (2 * 4)), 1e-6);
    assert_ok(graph_components(&pool, &graph, &parts, &err), &err);
    assert_int_equal(parts.count, 2);
    assert_memory_equal(parts.of_node, ((const uint32_t[]){0, 1, 0, 1}), 4 * sizeof(uint32_t));
}

static void equation_3_equals_equation_2(void **state)
{
    enum { NODES = 30, STEPS = 3 };
    struct graph graph = graph_of(gaussian_points(NODES, 2, 1, 1), 8);
    kernel_apply(&graph, (struct kernel){1, NULL, 0.5, take(NODES, sizeof(float))});
    const struct diffusion_map map = map_of(&graph, NODES);
    const struct matrix walked = identity(NODES), coordinates = zeros(NODES, NODES - 1);
    assert_ok(filter_nonlocal(&graph, STEPS, walked, &err), &err);
    diffusion_coordinates(map.values, STEPS, map.vectors, coordinates);
    for (size_t i = 0; i < NODES; i++)
        for (size_t j = 0; j < i; j++) {
            double sum = 0;
            for (size_t l = 0; l < NODES; l++)
                sum += pow(matrix_row(walked, i)[l] - matrix_row(walked, j)[l], 2) / map.stationary[l];
            assert_near(vector_squared_distance(matrix_row(coordinates, i), matrix_row(coordinates, j), NODES - 1), sum,
                        1e-4);
        }
}

static void a_training_point_extends_to_its_own_coordinates(void **state)
{
    enum { NODES = 60 };
    struct graph graph = graph_of(arc_points(NODES, 3, 0.7, 0.05F), 9);
    float divisors[NODES], log_affinity[NODES], psi[4];
    kernel_apply(&graph, (struct kernel){0.1, NULL, 1, divisors});
    const struct diffusion_map map = map_of(&graph, 4);
    for (size_t node = 0; node < NODES; node++) {
        const size_t first = graph.first[node];
        const struct class_set near = {.count = graph.first[node + 1] - first, .index = graph.to + first};
        for (size_t i = 0; i < near.count; i++)
            log_affinity[i] = -graph.squared_distance[first + i] / 0.1F - logf(divisors[near.index[i]]);
        extension_extend(map.vectors, map.values, near, log_affinity, psi);
        for (size_t j = 0; j < 4; j++)
            assert_near(psi[j], matrix_row(map.vectors, node)[j], 1e-5);
    }
}

static void a_run_of_classes_wraps_round_and_ignores_a_constant(void **state)
{
    float classes[] = {10, 20, 30, 40}, log_affinity[] = {-1000, -1000 + logf(3), -INFINITY}, psi;
    extension_extend(matrix_view(classes, 4, 1), NULL, (struct class_set){.count = 3, .first = 3}, log_affinity, &psi);
    assert_near(psi, (40 + 3 * 10) / 4., 1e-3);
    extension_probabilities(log_affinity, 3);
    assert_near(log_affinity[1], 0.75, 1e-4);
    assert_near(log_affinity[2], 0, 0);
}

static void density_normalisation_undoes_uneven_sampling(void **state)
{
    enum { NODES = 300 };
    const struct matrix points = zeros(NODES, 2);
    for (size_t i = 0; i < NODES; i++) {
        const double even = 2 * M_PI * (double)i / NODES, angle = even + 0.6 * sin(even);
        matrix_row(points, i)[0] = (float)cos(angle);
        matrix_row(points, i)[1] = (float)sin(angle);
    }
    struct graph graph = graph_of(points, 60);
    for (int alpha = 0; alpha <= 1; alpha++) {
        kernel_apply(&graph, (struct kernel){0.005, NULL, alpha, take(NODES, sizeof(float))});
        const struct diffusion_map map = map_of(&graph, 2);
        double worst = 0; /* the Laplacian's own eigenvectors lie on a circle of radius sqrt 2 */
        for (size_t i = 0; i < NODES; i++)
            worst = fmax(worst, fabs(hypotf(matrix_row(map.vectors, i)[0], matrix_row(map.vectors, i)[1]) - M_SQRT2));
        assert_true(alpha ? worst < 0.01 : worst > 0.3);
    }
}

static void the_log_sum_curve_reads_the_dimension_in_any_unit(void **state)
{
    const struct matrix grid = zeros(1600, 2);
    struct scale_curve ring, plane, scaled;
    for (size_t i = 0; i < grid.rows; i++) {
        const size_t row = i / 40;
        matrix_row(grid, i)[0] = (float)(i % 40);
        matrix_row(grid, i)[1] = (float)row;
    }
    struct graph graph = graph_of(arc_points(400, 2, 1, 0), 40);
    scale_choose(&graph, NULL, &ring);
    assert_near(ring.dimension, 1, 0.05);
    assert_near(ring.log_sum[0], log(400), 1e-3);
    assert_near(ring.log_sum[SCALE_CURVE_POINTS - 1], log(400 * 41), 0.03);
    graph = graph_of(grid, 60);
    scale_choose(&graph, NULL, &plane);
    assert_near(plane.dimension, 2, 0.1);
    vector_scale(graph.squared_distance, 0x1p-40F, graph.first[graph.nodes]);
    scale_choose(&graph, NULL, &scaled);
    assert_near(scaled.scale / plane.scale * 0x1p40, 1, 1e-6);
}

static void the_spectral_gap_tells_arcs_rings_and_clusters(void **state)
{
    const struct matrix clusters = gaussian_points(120, 3, 0.1F, 3);
    for (size_t i = 0; i < clusters.rows; i++)
        if (i % 4 < 3)
            matrix_row(clusters, i)[i % 4] += 1;
    const struct matrix shapes[] = {arc_points(120, 2, 0.6, 0.005F), arc_points(120, 2, 1, 0.005F), clusters};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct graph graph = graph_of(shapes[i], 40);
        kernel_apply(&graph, (struct kernel){.scale = 0.05});
        assert_int_equal(diffusion_dimensions(map_of(&graph, 10).values, 10), i + 1);
    }
}

static void the_graph_filter_with_all_eigenvectors_is_one_step_of_the_walk(void **state)
{
    enum { NODES = 25 };
    struct graph graph = graph_of(gaussian_points(NODES, 2, 1, 4), 6);
    kernel_apply(&graph, (struct kernel){.scale = 1});
    const struct diffusion_map map = map_of(&graph, NODES);
    const struct matrix signal = gaussian_points(NODES, 3, 1, 5);
    const struct matrix filtered = zeros(NODES, 3), stepped = zeros(NODES, 3);
    assert_ok(filter_graph(&map, signal, map.vectors, filtered, &err), &err);
    markov_step(&graph, signal, stepped);
    for (size_t i = 0; i < signal.rows * signal.cols; i++)
        assert_near(filtered.data[i], stepped.data[i], 1e-5);
}

static void the_nonlocal_filter_averages_by_diffusion_distance(void **state)
{
    float coordinates[] = {0, 1, 50, 51}, signal[] = {2, 4, 9, 9};
    assert_ok(filter_diffusion(matrix_view(coordinates, 4, 1), 2, 40, matrix_view(signal, 4, 1), &err), &err);
    for (size_t i = 0; i < 4; i++)
        assert_near(signal[i], i < 2 ? 3 : 9, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOLED_TEST(repeated_edges_merge_and_cut_edges_part_the_graph),
        POOLED_TEST(equation_3_equals_equation_2),
        POOLED_TEST(a_training_point_extends_to_its_own_coordinates),
        POOLED_TEST(a_run_of_classes_wraps_round_and_ignores_a_constant),
        POOLED_TEST(density_normalisation_undoes_uneven_sampling),
        POOLED_TEST(the_log_sum_curve_reads_the_dimension_in_any_unit),
        POOLED_TEST(the_spectral_gap_tells_arcs_rings_and_clusters),
        POOLED_TEST(the_graph_filter_with_all_eigenvectors_is_one_step_of_the_walk),
        POOLED_TEST(the_nonlocal_filter_averages_by_diffusion_distance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
