#include "core/suppress/detect/cues.h"

#include "core/signal/lpc.h"
#include "core/suppress/estimate/noise.h"
#include "core/vector.h"

#include <math.h>

static const size_t LPC_ORDER = 24;
static const float LPC_FLOOR = 0.01F; /* white noise, relative to the level, that bounds the whitening */
static const float LEVEL_WEIGHT = 2;  /* in a pattern, of the logarithm of its length */

/* The powers per band just before an onset, and at its height. */
struct step {
    const struct onset_meter *meter;
    const float *slice;
    float before[SLICE_BANDS], peak[SLICE_BANDS];
};

/* The error filter for the sound around an onset, within the models' band. */
static void fit_whitening(struct onset_meter *meter, const float *samples, size_t slices_after, float *taps)
{
    const size_t bins = meter->framing.model_bins, hop = meter->framing.hop;
    const size_t windows = slices_after == SLICES_LATER ? 4 : 2;
    float complex power[MODEL_BINS] = {0};
    for (size_t w = 0; w < windows; w++) {
        stft_power(meter->window_stft, samples - meter->framing.window + 2 * hop * w, meter->power);
        for (size_t k = 0; k < bins; k++)
            power[k] += meter->power[k] + LPC_FLOOR * meter->level;
    }
    float autocorrelation[MODEL_WINDOW] = {0};
    stft_add_inverse(meter->model_stft, power, autocorrelation);
    lpc_error_filter(autocorrelation, LPC_ORDER, taps);
}

/* The greatest power, over 2 ms, of the whitened sound, relative to the level. Speech is predictable, and little of
 * it is left; the blow that starts a transient is not (the NL paper, eq. 12). */
static float spike(struct onset_meter *meter, const float *samples, size_t slices_after)
{
    const size_t frames = 2 * (meter->framing.model_bins - 1), slice_frames = frames / 16;
    float taps[LPC_MOST_ORDER + 1], narrowed[MODEL_WINDOW] = {0}, whitened[MODEL_WINDOW];
    fit_whitening(meter, samples, slices_after, taps);
    stft_add_inverse(meter->model_stft, stft_forward(meter->window_stft, samples - meter->framing.window / 2),
                     narrowed);
    lpc_whiten(taps, LPC_ORDER, narrowed + frames / 2 - 2 * slice_frames, 6 * slice_frames, whitened);
    float energy = 0;
    for (size_t n = 0; n <= 5 * slice_frames; n += slice_frames / 4)
        energy = larger(energy, vector_dot(whitened + n, whitened + n, slice_frames));
    const float narrowing = (float)frames / (float)meter->framing.window;
    return logf(narrowing * energy / (float)slice_frames / meter->level + LPC_FLOOR);
}

static float normalise(float *vector, size_t size)
{
    const float length = sqrtf(vector_dot(vector, vector, size) + LEAST_POWER);
    vector_scale(vector, 1 / length, size);
    return length;
}

/* What the onset adds to the sound before it, over spans that double in length. */
static void added_spectra(const struct onset_meter *meter, const float *slice, size_t spans, float *spectra)
{
    static const ptrdiff_t starts[] = {0, 3, 7, 15, 31};
    float before[SLICE_BANDS];
    slices_mean(slice, -10, -SLICES_APART, before);
    for (size_t span = 0; span < spans; span++, spectra += SLICE_BANDS) {
        slices_mean(slice, starts[span], starts[span + 1] - 1, spectra);
        for (size_t b = 0; b < SLICE_BANDS; b++)
            spectra[b] = sqrtf(meter->weight[b] * sqrtf(larger(spectra[b] - before[b], 0)));
    }
}

/* The rise of the three neighbouring bands that rise most: a knock may stir only the lowest. */
static float leap(const struct step *step)
{
    float excess[SLICE_BANDS], most = 0;
    onset_excess(step->meter, step->slice, step->before, excess);
    for (size_t b = 1; b + 1 < SLICE_BANDS; b++)
        most = larger(most, (excess[b - 1] + excess[b] + excess[b + 1]) / 3);
    return most;
}

/* How far the onset stands over both what came before it and the given slices after it. */
static float prominence(const struct step *step, ptrdiff_t first, ptrdiff_t last)
{
    float around[SLICE_BANDS], excess[SLICE_BANDS];
    slices_greatest(step->slice, first, last, around);
    for (size_t b = 0; b < SLICE_BANDS; b++)
        around[b] = larger(around[b], step->before[b]);
    onset_excess(step->meter, step->slice, around, excess);
    return vector_dot(excess, step->meter->weight, SLICE_BANDS);
}

/* Means of the logarithm of the ratio between the peak and some later slices. */
struct change {
    float fall;     /* of the falls, over the bands that rose */
    float net_fall; /* of falls less rises, over the bands that rose then or later */
    float growth;   /* of the rises, over all bands */
};

static struct change change_by(const struct step *step, ptrdiff_t first, ptrdiff_t last)
{
    const struct onset_meter *meter = step->meter;
    float later[SLICE_BANDS], risen = LEAST_POWER, ever_risen = LEAST_POWER;
    struct change change = {0};
    slices_greatest(step->slice, first, last, later);
    for (size_t b = 0; b < SLICE_BANDS; b++) {
        const float fall = quick_log((step->peak[b] + meter->floor[b]) / (later[b] + meter->floor[b]));
        const float rise = meter->weight[b] * sqrtf(larger(step->peak[b] - step->before[b], 0));
        const float any_rise = larger(rise, meter->weight[b] * sqrtf(larger(later[b] - step->before[b], 0)));
        change.fall += rise * larger(fall, 0);
        change.net_fall += any_rise * fall;
        change.growth += meter->weight[b] * larger(-fall, 0);
        risen += rise;
        ever_risen += any_rise;
    }
    return (struct change){change.fall / risen, change.net_fall / ever_risen, change.growth};
}

/* The logarithm of the mean power of some slices, relative to the level. */
static float log_power(const struct step *step, ptrdiff_t first, ptrdiff_t last)
{
    const struct onset_meter *meter = step->meter;
    float power[SLICE_BANDS];
    slices_mean(step->slice, first, last, power);
    return logf(vector_dot(power, meter->bands.width, SLICE_BANDS) / (float)meter->bands.bins / meter->level + 0.02F);
}

/* A transient is unpredictable, and falls at once or gives way to the next. Speech mostly starts from a lull, holds
 * steady for a while, and leaves the sound louder than it was. The weights are rounded from logistic regressions on
 * speech from Debian's packages, mixed with keystrokes and with modelled blows. */
static float weigh(const struct step *step, float spiked, size_t slices_after)
{
    const float fall = logf(change_by(step, 5, SLICES_SOON).fall + 0.05F);
    const float busy = log_power(step, -SLICES_BEFORE, -SLICES_APART);
    if (slices_after == SLICES_SOON)
        return 1.2F * spiked + 2.1F * fall + 0.6F * busy + 2;
    const struct change later = change_by(step, 12, SLICES_AGAIN);
    const float prominent = prominence(step, 6, 12) + prominence(step, 12, SLICES_AGAIN) + 0.05F;
    if (slices_after == SLICES_AGAIN)
        return 0.8F * spiked + 1.1F * fall + 0.5F * busy + 1.1F * later.net_fall + 1.6F * later.growth +
               0.7F * logf(prominent) + 1.5F;
    const float sustained = log_power(step, 25, SLICES_LATER) - log_power(step, -30, -4);
    return 0.7F * spiked + 0.9F * fall + 0.9F * later.net_fall + 1.1F * later.growth + 1.2F * leap(step) +
           logf(prominent + prominence(step, SLICES_AGAIN, 40)) - 0.7F * sustained - 2.8F;
}

void cues_describe(struct onset_meter *meter, const float *samples, const float *slice, size_t slices_after,
                   struct onset *onset)
{
    struct step step = {.meter = meter, .slice = slice};
    slices_greatest(slice, -SLICES_BEFORE, -SLICES_APART, step.before);
    slices_greatest(slice, 0, SLICES_PER_HOP, step.peak);
    onset->energy = 0;
    for (size_t b = 0; b < SLICE_BANDS; b++)
        onset->energy += meter->bands.width[b] * larger(step.peak[b] - step.before[b], 0);
    onset->evidence = weigh(&step, spike(meter, samples, slices_after), slices_after);
    added_spectra(meter, slice, ATTACK_SIZE / SLICE_BANDS, onset->attack);
    normalise(onset->attack, ATTACK_SIZE);
    if (slices_after == SLICES_LATER) {
        added_spectra(meter, slice, SHAPE_SIZE / SLICE_BANDS, onset->pattern);
        onset->pattern[SHAPE_SIZE] = LEVEL_WEIGHT * logf(normalise(onset->pattern, SHAPE_SIZE));
    }
}
