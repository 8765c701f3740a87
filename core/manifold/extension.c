#include "core/manifold/extension.h"

#include "core/vector.h"

#include <math.h>

/* A probability of e^-30 adds nothing to a float, and smaller ones would soon be slow subnormal numbers. */
static float relative_affinity(float log_affinity, float highest)
{
    return log_affinity > highest - 30 ? expf(log_affinity - highest) : 0;
}

static float highest_of(const float *values, size_t count)
{
    float highest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        highest = larger(values[i], highest);
    return highest;
}

void extension_probabilities(float *log_affinity, size_t count)
{
    const float highest = highest_of(log_affinity, count);
    for (size_t i = 0; i < count; i++)
        log_affinity[i] = relative_affinity(log_affinity[i], highest);
    vector_scale(log_affinity, 1 / vector_sum(log_affinity, count), count);
}

void extension_extend(struct matrix vectors, const double *values, struct class_set classes, const float *log_affinity,
                      float *psi)
{
    const float highest = highest_of(log_affinity, classes.count);
    double total = 0;
    memset(psi, 0, vectors.cols * sizeof *psi);
    for (size_t i = 0; i < classes.count; i++) {
        const float affinity = relative_affinity(log_affinity[i], highest);
        if (affinity > 0) {
            const size_t row = classes.index ? classes.index[i] : (classes.first + i) % vectors.rows;
            vector_add(psi, affinity, matrix_row(vectors, row), vectors.cols);
            total += affinity;
        }
    }
    for (size_t j = 0; j < vectors.cols; j++) {
        const double value = values ? values[j] : 1;
        psi[j] = fabs(value) > 1e-6 ? (float)(psi[j] / (total * value)) : 0; /* else only rounding would be left */
    }
}
