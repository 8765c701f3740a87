#include "core/suppress/detect/onsets.h"

#include "core/suppress/estimate/noise.h"
#include "core/vector.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { SLICE_QUALITY = 4 };

static const float LEAST_RISE = 0.15F;
static const float FLOOR_OVER_NOISE = 2;
static const float FLOOR_UNDER_LEVEL =
    0.02F; /* so that a clean recording's faint onsets count no more than a noisy one's */

struct onset_meter *onset_meter_create(int rate_hz, struct error *err)
{
    struct onset_meter *meter = NEW(struct onset_meter, 1, err);
    if (!meter)
        return NULL;
    const struct framing framing = meter->framing = framing_for(rate_hz);
    bands_init(&meter->bands, (framing.model_bins - 1) / HOPS_PER_WINDOW + 1, SLICE_QUALITY);
    assert(meter->bands.count <= SLICE_BANDS);
    for (size_t b = 0; b < meter->bands.count; b++)
        meter->weight[b] = sqrtf(meter->bands.width[b]);
    vector_scale(meter->weight, 1 / vector_sum(meter->weight, SLICE_BANDS), SLICE_BANDS);
    meter->power = POOL_NEW(&meter->pool, float, framing.bins);
    meter->slice_stft = pool_ok(&meter->pool, err) ? framing_stft(framing.hop, err) : NULL;
    meter->window_stft = meter->slice_stft ? framing_stft(framing.window, err) : NULL;
    const size_t model_window = 2 * (framing.model_bins - 1);
    if (meter->window_stft)
        meter->model_stft = stft_create(&(struct stft_config){model_window, model_window, STFT_RECTANGLE}, err);
    if (meter->model_stft)
        return meter;
    onset_meter_destroy(meter);
    return NULL;
}

void onset_meter_destroy(struct onset_meter *meter)
{
    if (!meter)
        return;
    stft_destroy(meter->slice_stft);
    stft_destroy(meter->window_stft);
    stft_destroy(meter->model_stft);
    pool_release(&meter->pool);
    free(meter);
}

void onset_slice(struct onset_meter *meter, const float *samples, float *slice, struct active_level *level, double keep)
{
    stft_power(meter->slice_stft, samples, meter->power);
    bands_pool(&meter->bands, meter->power, slice);
    /* The two lowest bins would bring in any constant offset. */
    const double power = vector_sum(meter->power + 2, meter->bands.bins - 2) / (float)meter->bands.bins + LEAST_POWER;
    *level = (struct active_level){keep * level->power + power, keep * level->amplitude + sqrt(power)};
}

void onset_calibrate(struct onset_meter *meter, struct active_level level, const float *noise)
{
    meter->level = (float)pow(level.power / level.amplitude, 2);
    for (size_t b = 0; b < SLICE_BANDS; b++)
        meter->floor[b] = larger(FLOOR_OVER_NOISE * noise[HOPS_PER_WINDOW * meter->bands.centre[b]],
                                 FLOOR_UNDER_LEVEL * meter->level);
}

VECTORISED void slices_greatest(const float *slice, ptrdiff_t first, ptrdiff_t last, float *power)
{
    memset(power, 0, SLICE_BANDS * sizeof *power);
    for (ptrdiff_t s = first; s <= last; s++)
        for (size_t b = 0; b < SLICE_BANDS; b++)
            power[b] = larger(power[b], (slice + s * SLICE_BANDS)[b]);
}

VECTORISED void slices_mean(const float *slice, ptrdiff_t first, ptrdiff_t last, float *power)
{
    memset(power, 0, SLICE_BANDS * sizeof *power);
    for (ptrdiff_t s = first; s <= last; s++)
        vector_add(power, 1 / (float)(last - first + 1), slice + s * SLICE_BANDS, SLICE_BANDS);
}

VECTORISED void onset_excess(const struct onset_meter *meter, const float *slice, const float *reference, float *excess)
{
    slices_mean(slice, 0, SLICES_RISING, excess);
    for (size_t b = 0; b < SLICE_BANDS; b++)
        excess[b] = quick_log(larger((excess[b] + meter->floor[b]) / (reference[b] + meter->floor[b]), 1));
}

VECTORISED float onset_rise(const struct onset_meter *meter, const float *slice)
{
    float before[SLICE_BANDS], excess[SLICE_BANDS];
    slices_greatest(slice, -SLICES_BEFORE, -SLICES_APART, before);
    onset_excess(meter, slice, before, excess);
    return vector_dot(excess, meter->weight, SLICE_BANDS);
}

bool onset_is_peak(const float *rise, size_t slices_after)
{
    bool peak = *rise > LEAST_RISE;
    for (ptrdiff_t s = -8; peak && s <= (ptrdiff_t)slices_after; s++)
        peak = s < 0 ? rise[s] < *rise : rise[s] <= *rise;
    return peak;
}

struct matrix onset_attacks(struct onset *onsets, size_t count)
{
    return (struct matrix){onsets->attack, count, ATTACK_SIZE, sizeof *onsets / sizeof(float)};
}

struct matrix onset_patterns(struct onset *onsets, size_t count)
{
    return (struct matrix){onsets->pattern, count, PATTERN_SIZE, sizeof *onsets / sizeof(float)};
}

float probability_of(float log_odds)
{
    return 1 / (1 + quick_exp(-log_odds));
}
