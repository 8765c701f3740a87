#include "core/vector.h"
#include "tests/core/manifold/shapes.h"

/* The definition: no point that is not listed lies nearer than the last one that is, bar rounding. */
static void assert_nearest(struct matrix queries, struct matrix points, const struct neighbours *found)
{
    for (size_t row = 0; row < queries.rows; row++) {
        const struct neighbour *list = neighbours_row(found, row);
        bool *listed = take(points.rows, sizeof(bool));
        if (queries.data == points.data)
            listed[row] = true;
        for (size_t i = 0; i < found->count; i++) {
            assert_false(listed[list[i].index]);
            listed[list[i].index] = true;
            const float exact =
                vector_squared_distance(matrix_row(queries, row), matrix_row(points, list[i].index), points.cols);
            assert_near(list[i].squared_distance, exact, 1e-5 * exact);
            assert_true(i == 0 || list[i - 1].squared_distance <= list[i].squared_distance);
        }
        for (size_t other = 0; other < points.rows; other++)
            assert_true(listed[other] ||
                        vector_squared_distance(matrix_row(queries, row), matrix_row(points, other), points.cols) >=
                            0.999 * list[found->count - 1].squared_distance);
    }
}

static void assert_finds(struct matrix points, size_t count)
{
    struct neighbours found;
    assert_ok(nearest_among(&pool, points, count, &found, &err), &err);
    assert_int_equal(found.count, MIN(count, points.rows - 1));
    assert_nearest(points, points, &found);
}

static void finds_the_nearest_in_clouds_and_on_curves(void **state)
{
    assert_finds(gaussian_points(700, 20, 1, 1), 9);
    assert_finds(gaussian_points(600, 1, 1, 2), 200);
    assert_finds(arc_points(1100, 5, 1, 0.02F), 32);
    assert_finds(gaussian_points(3, 2, 1, 3), 32);
}

static void an_offset_far_larger_than_the_distances_does_no_harm(void **state)
{
    const struct matrix points = arc_points(900, 3, 1, 0.001F);
    for (size_t i = 0; i < points.rows * points.cols; i++)
        points.data[i] += 1000;
    assert_finds(points, 6);
}

static void far_outliers_and_far_clusters_do_no_harm(void **state)
{
    const struct matrix points = gaussian_points(700, 3, 1, 8);
    for (size_t row = 0; row < 300; row++)
        matrix_row(points, row)[0] += 1e5F;
    matrix_row(points, 500)[1] = -1e10F;
    assert_finds(points, 12);
}

static void copies_are_exactly_no_distance_apart(void **state)
{
    const struct matrix points = gaussian_points(600, 4, 1, 4);
    for (size_t row = 3; row < points.rows; row++)
        memcpy(matrix_row(points, row), matrix_row(points, row % 3), 4 * sizeof(float));
    assert_finds(points, 10);
    assert_finds(zeros(500, 2), 4);
}

static void finds_the_nearest_to_other_points(void **state)
{
    const struct matrix points = arc_points(800, 3, 0.5, 0.05F), queries = gaussian_points(300, 3, 1, 5);
    struct neighbours found;
    assert_ok(nearest_to(&pool, queries, points, 7, &found, &err), &err);
    assert_nearest(queries, points, &found);
}

static void any_metric_can_be_searched(void **state)
{
    const struct matrix points = gaussian_points(150, 3, 1, 6);
    struct neighbours found;
    assert_ok(neighbours_start(&pool, points.rows, 11, &found, &err), &err);
    for (uint32_t from = 0; from < points.rows; from++)
        for (uint32_t to = 0; to < points.rows; to++) {
            const float squared = vector_squared_distance(matrix_row(points, from), matrix_row(points, to), 3);
            if (to != from)
                neighbours_offer(&found, from, (struct neighbour){to, squared});
        }
    neighbours_sort(&found);
    assert_nearest(points, points, &found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOLED_TEST(finds_the_nearest_in_clouds_and_on_curves),
        POOLED_TEST(an_offset_far_larger_than_the_distances_does_no_harm),
        POOLED_TEST(far_outliers_and_far_clusters_do_no_harm),
        POOLED_TEST(copies_are_exactly_no_distance_apart),
        POOLED_TEST(finds_the_nearest_to_other_points),
        POOLED_TEST(any_metric_can_be_searched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
