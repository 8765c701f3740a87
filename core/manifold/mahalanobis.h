/* A cloud as a Gaussian: its mean and principal directions, the local PCA model that they make (the review, eqs. 6, 7),
 * and its Mahalanobis distance (eq. 4). */
#ifndef CORE_MANIFOLD_MAHALANOBIS_H
#define CORE_MANIFOLD_MAHALANOBIS_H

#include "core/matrix.h"

/* The sample covariance is sum_j variances[j] v_j v_j', with v_j the rows of directions. */
struct cloud {
    float *mean;
    struct matrix directions; /* orthonormal, largest variance first */
    float *variances;
};

/* From one or more points, a row each. Keeps at most most_directions, and none whose variance is mere rounding.
 * The work goes with the square of the number of points or of dimensions, whichever is less. */
bool cloud_fit(struct pool *pool, struct matrix points, size_t most_directions, struct cloud *cloud, struct error *err);

/* Eq. 6. projected must not overlap point. */
void cloud_project(const struct cloud *cloud, const float *point, float *projected);

/* Eq. 7, squared: the distance between two points' projections. */
float cloud_squared_distance(const struct cloud *cloud, const float *point, const float *other);

/* The inverse covariance is diag(precision) - axes' axes if regularised, and otherwise axes' axes. */
struct mahalanobis {
    float *mean;
    float *precision; /* NULL unless regularised */
    struct matrix axes;
};

/* The pseudo-inverse of the points' covariance, cut to at most the given rank. Blind to all that lies outside the
 * cloud's span, so right only where a cloud has more points than the hidden state has dimensions. */
bool mahalanobis_pseudo_inverse(struct pool *pool, struct matrix points, size_t rank, struct mahalanobis *metric,
                                struct error *err);

/* The inverse of (1 - shrinkage) covariance + shrinkage diag(floor), which has full rank however few the points.
 * floor holds a positive variance per coordinate; shrinkage is above 0 and at most 1. */
bool mahalanobis_regularised(struct pool *pool, struct matrix points, const float *floor, double shrinkage,
                             struct mahalanobis *metric, struct error *err);

/* (point - other)' C^-1 (point - other). Like the function below, it does not allocate. */
float mahalanobis_squared(const struct mahalanobis *metric, const float *point, const float *other);

/* Eq. 4, squared, between two points that each bring the metric of their own cloud. */
float mahalanobis_between(const struct mahalanobis *metric, const float *point, const struct mahalanobis *other_metric,
                          const float *other);

#endif
