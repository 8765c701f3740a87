#include "core/dense.h"
#include "core/manifold/mahalanobis.h"
#include "tests/core/manifold/shapes.h"

enum { DIMENSIONS = 12 };

/* Forms the whole shrunk covariance, as the product never does. */
static void shrunk_covariance(struct matrix points, const float *floor, double shrinkage, double *covariance)
{
    double mean[DIMENSIONS] = {0};
    for (size_t i = 0; i < points.rows * DIMENSIONS; i++)
        mean[i % DIMENSIONS] += points.data[i] / (double)points.rows;
    for (size_t j = 0; j < DIMENSIONS; j++)
        for (size_t k = 0; k < DIMENSIONS; k++) {
            double sum = 0;
            for (size_t row = 0; row < points.rows; row++)
                sum += (matrix_row(points, row)[j] - mean[j]) * (matrix_row(points, row)[k] - mean[k]);
            covariance[j * DIMENSIONS + k] =
                (1 - shrinkage) * sum / (double)MAX(points.rows - 1, 1) + (j == k ? shrinkage * floor[k] : 0);
        }
}

static void the_regularised_form_inverts_the_shrunk_covariance(void **state)
{
    float floor[DIMENSIONS];
    for (size_t k = 0; k < DIMENSIONS; k++)
        floor[k] = 0.1F + 0.2F * (float)k;
    for (size_t rows = 1; rows < 40; rows += 4) {
        const struct matrix points = gaussian_points(rows, DIMENSIONS, 1, rows);
        const float *point = gaussian_points(1, DIMENSIONS, 1, 99).data;
        struct mahalanobis metric;
        assert_ok(mahalanobis_regularised(&pool, points, floor, 0.3, &metric, &err), &err);
        double covariance[DIMENSIONS * DIMENSIONS], solved[DIMENSIONS], squared = 0;
        shrunk_covariance(points, floor, 0.3, covariance);
        for (size_t k = 0; k < DIMENSIONS; k++)
            solved[k] = point[k] - metric.mean[k];
        assert_ok(dense_solve(covariance, DIMENSIONS, solved, 1, &err), &err);
        for (size_t k = 0; k < DIMENSIONS; k++)
            squared += solved[k] * (point[k] - metric.mean[k]);
        assert_near(mahalanobis_squared(&metric, point, metric.mean), squared, 1e-4 * squared);
    }
}

static void bend(double u, double v, float *point)
{
    point[0] = (float)(u + v * v * v);
    point[1] = (float)(v - u * u * u);
    point[2] = (float)sin(3 * u * v);
}

/* Four points round a state, whose covariance in the state's space is step^2 I. */
static struct mahalanobis bent_cloud(double u, double v, double step)
{
    const struct matrix points = zeros(4, 3);
    for (size_t i = 0; i < 4; i++)
        bend(u + step * sqrt(1.5) * cos(M_PI_2 * (double)i), v + step * sqrt(1.5) * sin(M_PI_2 * (double)i),
             matrix_row(points, i));
    struct mahalanobis metric;
    assert_ok(mahalanobis_pseudo_inverse(&pool, points, 2, &metric, &err), &err);
    return metric;
}

static void equation_5_holds_to_the_fourth_order(void **state)
{
    const double step = 1e-3;
    double error[2];
    for (int halved = 0; halved <= 1; halved++) {
        const double apart = halved ? 0.05 : 0.1;
        const struct mahalanobis ends[] = {bent_cloud(0.7 - 0.3 * apart, 0.4 - 0.4 * apart, step),
                                           bent_cloud(0.7 + 0.3 * apart, 0.4 + 0.4 * apart, step)};
        const double squared = mahalanobis_between(&ends[0], ends[0].mean, &ends[1], ends[1].mean);
        error[halved] = fabs(squared * step * step - apart * apart);
        assert_true(error[halved] < 0.02 * apart * apart);
    }
    assert_near(error[0] / error[1], 16, 3);
}

static void a_local_model_projects_on_its_principal_directions(void **state)
{
    float points[] = {4, 1, 5, -2, 1, 5, 1, 2, 5, 1, 0, 5}, projected[3];
    const float point[] = {3, 7, 9}, other[] = {0, 3, -1};
    struct cloud cloud;
    assert_ok(cloud_fit(&pool, matrix_view(points, 4, 3), 1, &cloud, &err), &err);
    assert_near(cloud.variances[0], 6, 1e-6);
    cloud_project(&cloud, point, projected);
    for (size_t k = 0; k < 3; k++)
        assert_near(projected[k], ((const float[]){3, 1, 5})[k], 1e-6);
    assert_ok(cloud_fit(&pool, matrix_view(points, 4, 3), 3, &cloud, &err), &err);
    assert_int_equal(cloud.directions.rows, 2);
    assert_near(cloud_squared_distance(&cloud, point, other), 9 + 16, 1e-5);
    assert_refused(cloud_fit(&pool, matrix_view(points, 0, 3), 3, &cloud, &err), &err, "no points");
}

static void a_matrix_that_is_not_positive_definite_is_refused(void **state)
{
    double matrix[] = {1, 2, 2, 1}, side[] = {1, 1};
    assert_refused(dense_solve(matrix, 2, side, 1, &err), &err, "singular");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOLED_TEST(the_regularised_form_inverts_the_shrunk_covariance),
        POOLED_TEST(equation_5_holds_to_the_fourth_order),
        POOLED_TEST(a_local_model_projects_on_its_principal_directions),
        POOLED_TEST(a_matrix_that_is_not_positive_definite_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
