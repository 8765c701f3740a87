/* A cloud's mean and principal directions, and the local PCA model that they make (the review, eqs. 6, 7). */
#ifndef CORE_MANIFOLD_CLOUD_H
#define CORE_MANIFOLD_CLOUD_H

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

#endif
