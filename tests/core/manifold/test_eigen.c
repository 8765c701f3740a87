#include "core/dense.h"
#include "core/manifold/kernel.h"
#include "tests/core/manifold/shapes.h"

/* Rings of the given size, in which each node is joined to the next with the weight of its edge to itself. */
static struct graph rings(size_t count, uint32_t size)
{
    const struct neighbours next = {count * size, 1, take(count * size, sizeof *next.lists)};
    for (uint32_t node = 0; node < count * size; node++)
        next.lists[node].index = node / size * size + (node + 1) % size;
    struct graph graph;
    assert_ok(graph_from_neighbours(&pool, &next, &graph, &err), &err);
    return graph;
}

static void assert_orthonormal_eigenvectors(const struct graph *graph, const struct diffusion_map *map)
{
    const struct matrix psi = map->vectors, stepped = zeros(psi.rows, psi.cols);
    markov_step(graph, psi, stepped);
    for (size_t j = 0; j < psi.cols; j++)
        for (size_t k = 0; k <= j; k++) {
            double mean = 0, product = 0;
            for (size_t node = 0; node < psi.rows; node++) {
                const float *row = matrix_row(psi, node);
                assert_near(matrix_row(stepped, node)[j], map->values[j] * row[j], 1e-4);
                mean += map->stationary[node] * row[j];
                product += map->stationary[node] * row[j] * row[k];
            }
            assert_near(mean, 0, 1e-5);
            assert_near(product, j == k, 1e-5);
        }
}

static void a_ring_has_its_eigenvalues_in_pairs(void **state)
{
    const uint32_t sizes[] = {12, 180, 201, 700, 5000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (size_t count = 1; count <= 10; count += 3) {
            const struct graph graph = rings(1, sizes[i]);
            const struct diffusion_map map = map_of(&graph, count);
            for (size_t j = 0; j < count; j++) {
                const size_t waves = j / 2 + 1;
                assert_near(map.values[j], (1 + 2 * cos(2 * M_PI * (double)waves / sizes[i])) / 3, 1e-12);
            }
            assert_orthonormal_eigenvectors(&graph, &map);
        }
}

static void each_further_component_adds_an_eigenvalue_of_one(void **state)
{
    for (uint32_t size = 20; size <= 200; size *= 10) {
        const struct graph graph = rings(3, size);
        const struct diffusion_map map = map_of(&graph, 5);
        for (size_t j = 0; j < 5; j++)
            assert_near(map.values[j], j < 2 ? 1 : (1 + 2 * cos(2 * M_PI / size)) / 3, 1e-12);
        assert_orthonormal_eigenvectors(&graph, &map);
    }
}

static void assert_agrees_with_lapack(struct matrix points, size_t neighbours)
{
    enum { COUNT = 6 };
    struct graph graph = graph_of(points, neighbours);
    struct scale_curve curve;
    scale_choose(&graph, NULL, &curve);
    kernel_apply(&graph, (struct kernel){.scale = 4 * curve.scale});
    const struct diffusion_map map = map_of(&graph, COUNT);
    const size_t nodes = graph.nodes;
    double *symmetric = take(nodes * nodes, sizeof(double)), *vectors = take((1 + COUNT) * nodes, sizeof(double));
    double values[1 + COUNT];
    for (size_t node = 0; node < nodes; node++)
        for (size_t edge = graph.first[node]; edge < graph.first[node + 1]; edge++)
            symmetric[node * nodes + graph.to[edge]] =
                graph.weight[edge] / sqrt(kernel_degree(&graph, node) * kernel_degree(&graph, graph.to[edge]));
    assert_ok(dense_eigen(symmetric, nodes, 1 + COUNT, values, vectors, &err), &err);
    for (size_t j = 0; j < COUNT; j++) {
        assert_near(map.values[j], values[1 + j], 1e-10);
        double *psi = vectors + (1 + j) * nodes, largest = 0;
        for (size_t node = 0; node < nodes; node++)
            largest = fmax(largest, fabs(psi[node] /= sqrtf(map.stationary[node])));
        const double *witness = psi;
        while (fabs(*witness) < largest / 2)
            witness++;
        for (size_t node = 0; node < nodes; node++) /* signs and all */
            assert_near(matrix_row(map.vectors, node)[j], *witness > 0 ? psi[node] : -psi[node], 1e-4);
    }
    assert_orthonormal_eigenvectors(&graph, &map);
}

static void arpack_agrees_with_lapack(void **state)
{
    assert_agrees_with_lapack(arc_points(500, 3, 1, 0.01F), 12); /* a narrow band */
    assert_agrees_with_lapack(arc_points(500, 8, 1, 0.2F), 12);  /* a wide one */
    assert_agrees_with_lapack(gaussian_points(400, 10, 1, 1), 10);
    assert_agrees_with_lapack(gaussian_points(250, 3, 1, 2), 249);
}

static int falling(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* A grid that wraps round in three directions has its eigenvalues many times over, which Lanczos' method can miss. */
static void assert_spectrum_of_torus(const uint32_t sides[3], size_t count)
{
    const size_t nodes = sides[0] * sides[1] * sides[2];
    const struct neighbours next = {nodes, 3, take(3 * nodes, sizeof *next.lists)};
    double *expected = take(nodes, sizeof *expected);
    for (uint32_t node = 0; node < nodes; node++)
        for (uint32_t axis = 0, step = 1; axis < 3; step *= sides[axis++]) {
            const uint32_t at = node / step % sides[axis];
            next.lists[3 * node + axis].index = node - at * step + (at + 1) % sides[axis] * step;
            expected[node] += (1 / 3. + 2 * cos(2 * M_PI * at / sides[axis])) / 7;
        }
    qsort(expected, nodes, sizeof *expected, falling);
    struct graph graph;
    assert_ok(graph_from_neighbours(&pool, &next, &graph, &err), &err);
    const struct diffusion_map map = map_of(&graph, count);
    for (size_t j = 0; j < count; j++)
        assert_near(map.values[j], expected[j + 1], 1e-10);
    assert_orthonormal_eigenvectors(&graph, &map);
}

static void repeated_eigenvalues_are_all_found(void **state)
{
    for (size_t count = 2; count <= 20; count += 3) {
        assert_spectrum_of_torus((const uint32_t[]){8, 8, 8}, count);
        assert_spectrum_of_torus((const uint32_t[]){20, 20, 3}, count);
    }
    assert_spectrum_of_torus((const uint32_t[]){220, 7, 7}, 2); /* long enough for conjugate gradients */
}

static void a_graph_without_edges_is_all_components(void **state)
{
    struct graph graph;
    assert_ok(graph_from_neighbours(&pool, &(struct neighbours){.rows = 300}, &graph, &err), &err);
    const struct diffusion_map map = map_of(&graph, 4);
    assert_near(map.values[3], 1, 1e-12);
    assert_orthonormal_eigenvectors(&graph, &map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOLED_TEST(a_ring_has_its_eigenvalues_in_pairs),
        POOLED_TEST(each_further_component_adds_an_eigenvalue_of_one),
        POOLED_TEST(arpack_agrees_with_lapack),
        POOLED_TEST(repeated_eigenvalues_are_all_found),
        POOLED_TEST(a_graph_without_edges_is_all_components),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
