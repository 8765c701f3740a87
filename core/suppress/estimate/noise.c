#include "core/suppress/estimate/noise.h"

#include "core/vector.h"

#include <math.h>

static const float STEADY_ROWS = 12;
static const float STEADY_RATIO = 3;
static const float PRESENCE_SMOOTHING = 0.8F; /* 1 - alpha_p */

struct tuning {
    size_t reach;        /* of the smoothing over bins */
    float smoothing;     /* 1 - alpha_s */
    size_t minimum_rows; /* L */
    float threshold;     /* delta */
    float averaging;     /* 1 - alpha_d */
    float release;       /* the smoothed power stays within this factor of a row's, so that a short pause is found */
    float ceiling;       /* of the estimate over the minimum, both smoothed over bins, so that a hum keeps its peaks */
};

static const struct tuning TUNINGS[] = {
    [NOISE_MCRA] = {1, 0.2F, 125, 5, 0.05F, INFINITY, INFINITY},
    [NOISE_STRICT] = {4, 0.1F, 375, 2, 0.01F, 8, 1.8F},
};

struct noise noise_new(struct pool *pool, size_t bins, enum noise_tuning tuning)
{
    struct noise noise = {.tuning = tuning, .bins = bins};
    float **arrays[] = {&noise.power,        &noise.local,    &noise.smoothed,    &noise.minimum,
                        &noise.next_minimum, &noise.presence, &noise.steady_rows, &noise.local_power};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(pool, float, bins);
    return noise;
}

VECTORISED void smooth_over_bins(const float *values, size_t bins, size_t reach, float *smoothed)
{
    const float unit = 1 / (float)((reach + 1) * (reach + 1));
    for (size_t k = 0; k < bins; k++)
        smoothed[k] = unit * (float)(reach + 1) * values[k];
    for (size_t step = 1; step <= reach; step++) {
        const float weight = unit * (float)(reach + 1 - step);
        vector_add(smoothed + step, weight, values, bins - step);
        vector_add(smoothed, weight, values + step, bins - step);
        vector_add(smoothed, weight, values, step); /* at the ends a bin stands in for its missing neighbour */
        vector_add(smoothed + bins - step, weight, values + bins - step, step);
    }
}

/* Sound may start in mid speech, whose minimum is no floor. So a bin has no noise until it has once held steady. */
static inline void count_steady_rows(struct noise *noise)
{
#pragma omp simd
    for (size_t k = 0; k < noise->bins; k++) {
        const float local = noise->local[k], smoothed = noise->smoothed[k], rows = noise->steady_rows[k];
        const float still = larger(local, smoothed) < STEADY_RATIO * smaller(local, smoothed) ? rows + 1 : 0;
        noise->steady_rows[k] = rows < STEADY_ROWS ? still : rows;
    }
}

VECTORISED void noise_update(struct noise *noise, const float *power)
{
    const size_t bins = noise->bins;
    if (vector_sum(power, bins) < LEAST_POWER * (float)bins)
        return;
    const struct tuning tuning = TUNINGS[noise->tuning];
    smooth_over_bins(power, bins, tuning.reach, noise->local);
    smooth_over_bins(noise->power, bins, tuning.reach, noise->local_power);
    const float smoothing = larger(tuning.smoothing, 1 / (float)++noise->rows);
    const bool settling = smoothing > tuning.smoothing, renewing = noise->rows % tuning.minimum_rows == 0;
    if (renewing)
        memcpy(noise->minimum, noise->next_minimum, bins * sizeof(float));
    const float stale = settling ? INFINITY : 0, next_stale = settling || renewing ? INFINITY : 0;
    const float averaging = larger(tuning.averaging, 2 / (float)(noise->rows + 1)); /* quicker at the start */
    count_steady_rows(noise);
#pragma omp simd
    for (size_t k = 0; k < bins; k++) {
        const float local = noise->local[k] + LEAST_POWER, last = smaller(noise->smoothed[k], tuning.release * local);
        const float smoothed = noise->smoothed[k] = last + smoothing * (local - last);
        const float minimum = noise->minimum[k] = smaller(noise->minimum[k] + stale, smoothed);
        noise->next_minimum[k] = smaller(noise->next_minimum[k] + next_stale, smoothed);
        const float speech = smoothed > tuning.threshold * minimum ? 1 : 1e-6F;
        noise->presence[k] += PRESENCE_SMOOTHING * (speech - noise->presence[k]);
        const float held =
            noise->power[k] * smaller(tuning.ceiling * minimum / (noise->local_power[k] + LEAST_POWER), 1);
        const float step = averaging * (1 - noise->presence[k]) * (power[k] + LEAST_POWER - held);
        noise->power[k] = noise->steady_rows[k] < STEADY_ROWS ? 0 : held + step;
    }
}
