#include "acquire/sweep/gauge.h"

#include "core/memory.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

enum { WINDOW = 1024, HOP = WINDOW / 4, FIRST_BIN = 13, SMOOTHING_BINS = 6 }; /* a bin is 15.6 Hz */

static const float SILENCE = 1e-16F;
static const float EMPTY_SHARE = 1e-5F; /* of the mean power: a bin under it is empty, as above a slow card's band */

/* Over the mean spectrum, a window of steady noise has a mean power of 1 with a deviation of 0.07. */
static const float LOUDEST_WINDOW = 1.5F, FAINTEST_WINDOW = 0.6F;

struct gauge {
    struct stft *stft;
    float power[WINDOW / 2 + 1], mean[GAUGE_BINS];
};

struct gauge *gauge_create(struct error *err)
{
    struct gauge *gauge = NEW(struct gauge, 1, err);
    if (gauge && (gauge->stft = stft_create(&(struct stft_config){WINDOW, HOP, STFT_HANN}, err)))
        return gauge;
    free(gauge);
    return NULL;
}

static const float *window_power(struct gauge *gauge, const float *samples)
{
    stft_power(gauge->stft, samples, gauge->power);
    return gauge->power + FIRST_BIN;
}

/* Fills gauge->mean, with a floor added, and returns that floor. */
static float average(struct gauge *gauge, const float *samples, size_t frames)
{
    const size_t windows = (frames - WINDOW) / HOP + 1;
    memset(gauge->mean, 0, sizeof gauge->mean);
    for (size_t i = 0; i < windows; i++)
        vector_add(gauge->mean, 1 / (float)windows, window_power(gauge, samples + i * HOP), GAUGE_BINS);
    const float floor_power = SILENCE + EMPTY_SHARE * vector_sum(gauge->mean, GAUGE_BINS) / GAUGE_BINS;
    for (size_t k = 0; k < GAUGE_BINS; k++)
        gauge->mean[k] += floor_power;
    return floor_power;
}

double gauge_level_dbfs(struct gauge *gauge, const float *samples, size_t frames)
{
    average(gauge, samples, frames);
    return 10 * log10(vector_sum(gauge->mean, GAUGE_BINS) / (double)GAUGE_BINS);
}

bool gauge_is_steady(struct gauge *gauge, const float *samples, size_t frames)
{
    const float floor_power = average(gauge, samples, frames);
    float filled_bins = 0;
    for (size_t k = 0; k < GAUGE_BINS; k++)
        filled_bins += 1 - floor_power / gauge->mean[k];
    for (size_t at = 0; at + WINDOW <= frames; at += HOP) {
        const float *power = window_power(gauge, samples + at);
        float relative = 0;
        for (size_t k = 0; k < GAUGE_BINS; k++)
            relative += power[k] / gauge->mean[k];
        if (relative > LOUDEST_WINDOW * filled_bins || relative <= FAINTEST_WINDOW * filled_bins)
            return false;
    }
    return true;
}

struct gauge_ripple gauge_ripple(struct gauge *gauge, const float *samples, size_t frames)
{
    average(gauge, samples, frames);
    for (size_t k = 0; k < GAUGE_BINS; k++)
        gauge->mean[k] = logf(gauge->mean[k]);
    struct gauge_ripple ripple;
    for (size_t k = 0; k < GAUGE_BINS; k++) {
        const size_t reach = MIN(SMOOTHING_BINS, MIN(k, GAUGE_BINS - 1 - k)), count = 2 * reach + 1;
        ripple.values[k] = gauge->mean[k] - vector_sum(gauge->mean + k - reach, count) / (float)count;
    }
    vector_scale(ripple.values, 1 / sqrtf((float)ripple_likeness(&ripple, &ripple) + SILENCE), GAUGE_BINS);
    return ripple;
}

double ripple_likeness(const struct gauge_ripple *a, const struct gauge_ripple *b)
{
    return vector_dot(a->values, b->values, GAUGE_BINS);
}

void gauge_destroy(struct gauge *gauge)
{
    if (gauge)
        stft_destroy(gauge->stft);
    free(gauge);
}
