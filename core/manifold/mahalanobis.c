#include "core/manifold/mahalanobis.h"

#include "core/manifold/cloud.h"
#include "core/vector.h"

#include <assert.h>
#include <math.h>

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
