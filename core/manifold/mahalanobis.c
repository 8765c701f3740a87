#include "core/manifold/mahalanobis.h"

#include "core/dense.h"
#include "core/vector.h"

#include <assert.h>
#include <cblas.h>
#include <float.h>
#include <math.h>

/* Returns the mean squared length of the points, before they were centred. */
static double centre(struct matrix points, float *mean, double *centred)
{
    double power = 0;
    for (size_t k = 0; k < points.cols; k++) {
        double sum = 0;
        for (size_t row = 0; row < points.rows; row++) {
            const double value = matrix_row(points, row)[k];
            sum += value;
            power += value * value;
        }
        const double exact_mean = sum / (double)points.rows;
        for (size_t row = 0; row < points.rows; row++)
            centred[row * points.cols + k] = matrix_row(points, row)[k] - exact_mean;
        mean[k] = (float)exact_mean;
    }
    return power / (double)points.rows;
}

/* With fewer points than dimensions, the eigenvectors u of the small matrix X X' give those of X' X, as X' u. */
static bool find_directions(struct pool *scratch, struct matrix points, struct cloud *cloud, struct error *err)
{
    const bool few = points.rows < points.cols;
    const size_t size = MIN(points.rows, points.cols), count = cloud->directions.rows;
    double *centred = pool_new(scratch, points.rows, points.cols * sizeof(double));
    double *products = pool_new(scratch, size, size * sizeof(double)), *values = POOL_NEW(scratch, double, count);
    double *vectors = pool_new(scratch, count, size * sizeof(double)),
           *widened = POOL_NEW(scratch, double, points.cols);
    if (!pool_ok(scratch, err))
        return false;
    const double rounding = FLT_EPSILON * FLT_EPSILON * centre(points, cloud->mean, centred);
    const int rows = (int)points.rows, cols = (int)points.cols;
    cblas_dsyrk(CblasRowMajor, CblasLower, few ? CblasNoTrans : CblasTrans, (int)size, MAX(rows, cols), 1, centred,
                cols, 0, products, (int)size);
    if (!dense_eigen(products, size, count, values, vectors, err))
        return false;
    size_t kept = 0;
    for (; kept < count && values[kept] / (rows - 1) > fmax(rounding, FLT_MIN); kept++) {
        const double *vector = vectors + kept * size;
        if (few)
            cblas_dgemv(CblasRowMajor, CblasTrans, rows, cols, 1 / sqrt(values[kept]), centred, cols, vector, 1, 0,
                        widened, 1);
        for (size_t k = 0; k < points.cols; k++)
            matrix_row(cloud->directions, kept)[k] = (float)(few ? widened : vector)[k];
        cloud->variances[kept] = (float)(values[kept] / (rows - 1));
    }
    cloud->directions.rows = kept;
    return true;
}

bool cloud_fit(struct pool *pool, struct matrix points, size_t most_directions, struct cloud *cloud, struct error *err)
{
    if (points.rows == 0 || points.cols == 0)
        return error_set(err, "a cloud has no points");
    const size_t count = MIN(most_directions, MIN(points.rows - 1, points.cols));
    *cloud = (struct cloud){POOL_NEW(pool, float, points.cols), matrix_new(pool, count, points.cols),
                            POOL_NEW(pool, float, count)};
    struct pool scratch = {0};
    const bool ok = pool_ok(pool, err) && find_directions(&scratch, points, cloud, err);
    pool_release(&scratch);
    return ok;
}

VECTORISED void cloud_project(const struct cloud *cloud, const float *point, float *projected)
{
    const size_t dimensions = cloud->directions.cols;
    memcpy(projected, cloud->mean, dimensions * sizeof *projected);
    for (size_t j = 0; j < cloud->directions.rows; j++) {
        const float *direction = matrix_row(cloud->directions, j);
        vector_add(projected, vector_dot_difference(direction, point, cloud->mean, dimensions), direction, dimensions);
    }
}

VECTORISED float cloud_squared_distance(const struct cloud *cloud, const float *point, const float *other)
{
    float sum = 0;
    for (size_t j = 0; j < cloud->directions.rows; j++) {
        const float along =
            vector_dot_difference(matrix_row(cloud->directions, j), point, other, cloud->directions.cols);
        sum += along * along;
    }
    return sum;
}

bool mahalanobis_pseudo_inverse(struct pool *pool, struct matrix points, size_t rank, struct mahalanobis *metric,
                                struct error *err)
{
    struct cloud cloud;
    if (!cloud_fit(pool, points, rank, &cloud, err))
        return false;
    *metric = (struct mahalanobis){.mean = cloud.mean, .axes = cloud.directions};
    for (size_t j = 0; j < metric->axes.rows; j++)
        vector_scale(matrix_row(metric->axes, j), 1 / sqrtf(cloud.variances[j]), points.cols);
    return true;
}

/* In units of the shrunk floor, the covariance is I + sum_j s_j v_j v_j', and its inverse I - sum_j s_j / (1 + s_j)
 * v_j v_j'. This takes a cloud in those units, whose inverse lengths metric->precision holds, back to the points'. */
static void invert(const struct cloud *cloud, double shrinkage, struct mahalanobis *metric)
{
    float *per_unit = metric->precision;
    metric->mean = cloud->mean;
    metric->axes = cloud->directions;
    for (size_t j = 0; j < metric->axes.rows; j++) {
        const double spread = (1 - shrinkage) * cloud->variances[j];
        const float gain = (float)sqrt(spread / (1 + spread));
        for (size_t k = 0; k < metric->axes.cols; k++)
            matrix_row(metric->axes, j)[k] *= gain * per_unit[k];
    }
    for (size_t k = 0; k < metric->axes.cols; k++) {
        metric->mean[k] /= per_unit[k];
        metric->precision[k] = per_unit[k] * per_unit[k];
    }
}

bool mahalanobis_regularised(struct pool *pool, struct matrix points, const float *floor, double shrinkage,
                             struct mahalanobis *metric, struct error *err)
{
    assert(shrinkage > 0 && shrinkage <= 1);
    struct pool scratch = {0};
    const struct matrix scaled = matrix_new(&scratch, points.rows, points.cols);
    *metric = (struct mahalanobis){.precision = POOL_NEW(pool, float, points.cols)};
    bool ok = pool_ok(pool, err) && pool_ok(&scratch, err);
    for (size_t k = 0; ok && k < points.cols; k++) {
        metric->precision[k] = 1 / sqrtf((float)shrinkage * floor[k]);
        for (size_t row = 0; row < points.rows; row++)
            matrix_row(scaled, row)[k] = matrix_row(points, row)[k] * metric->precision[k];
    }
    struct cloud cloud;
    ok = ok && cloud_fit(pool, scaled, shrinkage < 1 ? points.cols : 0, &cloud, err);
    if (ok)
        invert(&cloud, shrinkage, metric);
    pool_release(&scratch);
    return ok;
}

VECTORISED float mahalanobis_squared(const struct mahalanobis *metric, const float *point, const float *other)
{
    const float on_axes = cloud_squared_distance(&(struct cloud){.directions = metric->axes}, point, other);
    if (!metric->precision)
        return on_axes;
    float on_floor = 0;
#pragma omp simd reduction(+ : on_floor)
    for (size_t k = 0; k < metric->axes.cols; k++)
        on_floor += metric->precision[k] * (point[k] - other[k]) * (point[k] - other[k]);
    return larger(on_floor - on_axes, 0);
}

float mahalanobis_between(const struct mahalanobis *metric, const float *point, const struct mahalanobis *other_metric,
                          const float *other)
{
    return (mahalanobis_squared(metric, point, other) + mahalanobis_squared(other_metric, point, other)) / 2;
}
