#include "core/ripple/spectrum.h"

#include "core/signal/steadiness.h"
#include "core/vector.h"

#include <math.h>

enum {
    BINS = SPECTRUM_BINS,
    WINDOW = SPECTRUM_WINDOW_FRAMES,
    OVERHANG = 3 * WINDOW / 8, /* past each end of a sound, so that its first and last moments count as the rest do */
    ENVELOPE_BINS = 31,        /* 160 Hz: echoes later than about 4 ms stay in the ripple */
    HALF_TAPS = 6,             /* of the filter that oversamples the ripple */
};

static const float LEAST_POWER = 1e-18F;   /* far under 24-bit rounding */
static const float RIPPLE_EXPONENT = 0.4F; /* makes the ripple nearly Gaussian; a logarithm would stress its notches */

VECTORISED void spectrum_sum_add(struct spectrum_sum *sum, const struct spectrum_sum *more)
{
    for (size_t emphasis = 0; emphasis < EMPHASES; emphasis++) {
        vector_add(sum->weighted[emphasis], 1, more->weighted[emphasis], BINS);
        vector_add(sum->weight[emphasis], 1, more->weight[emphasis], BINS);
    }
    sum->energy += more->energy;
    sum->frames += more->frames;
    sum->windows += more->windows;
}

double spectrum_sum_seconds(const struct spectrum_sum *sum)
{
    return (double)sum->frames / CUE_RATE_HZ;
}

double spectrum_sum_level_dbfs(const struct spectrum_sum *sum)
{
    return 10 * log10(fmax(sum->energy / (double)MAX(sum->frames, 1), 1e-20));
}

static size_t bin_at(double hz)
{
    return (size_t)lround(hz * WINDOW / CUE_RATE_HZ);
}

VECTORISED bool spectrum_sum_is_steady(const struct spectrum_sum *sum, double low_hz, double top_hz)
{
    const size_t first = bin_at(low_hz);
    return levels_are_steady(sum->weight[EMPHASIS_LOUD] + first, sum->weight[EMPHASIS_QUIET] + first,
                             bin_at(top_hz) + 1 - first, (double)sum->windows);
}

/* The envelope that gives a mean weight. */
static inline float envelope_of(enum emphasis emphasis, float weight)
{
    return emphasis == EMPHASIS_LOUD ? weight * weight : 1 / weight;
}

VECTORISED double spectrum_sum_power(const struct spectrum_sum *sum, enum emphasis emphasis, double low_hz,
                                     double top_hz)
{
    const size_t first = bin_at(low_hz), end = bin_at(top_hz) + 1;
    const float per_window = 1 / (float)sum->windows;
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t k = first; k < end; k++)
        total += envelope_of(emphasis, sum->weight[emphasis][k] * per_window);
    return total / BINS;
}

/* The mean over an odd width under 32, with the ends mirrored. Sums of 1, 2, 4... bins are built by doubling: a
 * running sum would carry a loud bin's rounding into the quiet ones after it. */
VECTORISED static void smooth(const float *restrict values, size_t width, float *restrict mean)
{
    float runs[BINS + 32];
    const size_t half = width / 2;
    memcpy(runs + half, values, BINS * sizeof *values);
    for (size_t i = 1; i <= half; i++) {
        runs[half - i] = values[i];
        runs[half + BINS - 1 + i] = values[BINS - 1 - i];
    }
    memset(mean, 0, BINS * sizeof *mean);
    for (size_t run = 1, covered = 0, count = BINS + 2 * half; run <= width; run *= 2) {
        if (width & run) {
            vector_add(mean, 1 / (float)width, runs + covered, BINS);
            covered += run;
        }
        count -= run;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            runs[i] += runs[i + run];
    }
}

/* A Lanczos filter, for the ripple is sampled at no more than its own Nyquist rate. */
VECTORISED static void oversample(const float *restrict ripple, float *restrict fine)
{
    for (size_t phase = 0; phase < SPECTRUM_OVERSAMPLING; phase++) {
        float shifted[BINS] = {0};
        for (int tap = 1 - HALF_TAPS; tap <= HALF_TAPS; tap++) {
            const float x = (float)M_PI * ((float)tap - (float)phase / SPECTRUM_OVERSAMPLING);
            const float gain = x == 0 ? 1 : HALF_TAPS * sinf(x) * sinf(x / HALF_TAPS) / (x * x);
            vector_add(shifted + HALF_TAPS, gain, ripple + HALF_TAPS + tap, BINS - 2 * HALF_TAPS);
        }
        for (size_t k = 0; k < BINS; k++)
            fine[k * SPECTRUM_OVERSAMPLING + phase] = shifted[k];
    }
}

VECTORISED bool spectrum_from_sum(const struct spectrum_sum *sum, enum emphasis emphasis, struct spectrum *spectrum)
{
    const float *weighted = sum->weighted[emphasis], *weight = sum->weight[emphasis];
    if (!(weight[0] > 0) || !isfinite(vector_sum(weighted, BINS) + vector_sum(weight, BINS)))
        return false;
    float ripple[BINS], power[BINS], mean[BINS];
    for (size_t k = 0; k < BINS; k++) {
        const float flat = larger(weighted[k] / weight[k], 1e-12F);
        ripple[k] = quick_exp(RIPPLE_EXPONENT * quick_log(flat));
        power[k] = flat * envelope_of(emphasis, weight[k]);
    }
    smooth(ripple, ENVELOPE_BINS, mean);
    for (size_t k = 0; k < BINS; k++)
        ripple[k] = ripple[k] / mean[k] - 1;
    oversample(ripple, spectrum->ripple);

    smooth(power, SPECTRUM_OUTLINE_BINS + 1, mean);
    smooth(mean, SPECTRUM_OUTLINE_BINS - 1, power);
    for (size_t k = 0; k < BINS; k++)
        spectrum->outline[k] = quick_log(power[k]);
    spectrum->steady = spectrum_sum_is_steady(sum, 0, CUE_RATE_HZ / 2.);
    spectrum->seconds = fmax(spectrum_sum_seconds(sum), (double)SPECTRUM_HOP_FRAMES / CUE_RATE_HZ);
    return true;
}

struct analyser analyser_new(struct pool *pool)
{
    return (struct analyser){stft_new(pool, (struct stft_config){WINDOW, SPECTRUM_HOP_FRAMES, STFT_ROOT_HANN}),
                             .framer = framer_new(pool, 1, WINDOW, SPECTRUM_HOP_FRAMES)};
}

void analyser_restart(struct analyser *analyser)
{
    framer_restart(&analyser->framer, OVERHANG);
    analyser->offset = NAN;
}

/* A window's weight in a bin is the root of its envelope there, or else the envelope's inverse. */
VECTORISED static void add_window(struct analyser *analyser, struct spectrum_sum *restrict sum)
{
    float power[BINS], envelope[BINS];
    stft_power(analyser->stft, framer_window(&analyser->framer, 0), power);
    if (vector_sum(power, BINS) < BINS * LEAST_POWER)
        return;
    sum->windows++;
    smooth(power, ENVELOPE_BINS, envelope);
    for (size_t k = 0; k < BINS; k++) {
        const float loud = sqrtf(envelope[k] + LEAST_POWER), quiet = 1 / (envelope[k] + LEAST_POWER);
        const float flat = power[k] * quiet;
        sum->weighted[EMPHASIS_LOUD][k] += loud * flat;
        sum->weight[EMPHASIS_LOUD][k] += loud;
        sum->weighted[EMPHASIS_QUIET][k] += quiet * flat;
        sum->weight[EMPHASIS_QUIET][k] += quiet;
    }
}

/* Follows the DC block by block. An offset would otherwise become a click where a window overhangs the sound. */
VECTORISED static void take_in(struct analyser *analyser, const float *samples, size_t frames, struct spectrum_sum *sum)
{
    const double mean = vector_sum(samples, frames) / (double)frames;
    const double pull = (double)frames / (CUE_RATE_HZ / 2. + (double)frames);
    analyser->offset = isfinite(analyser->offset) ? analyser->offset + pull * (mean - analyser->offset) : mean;
    float centred[WINDOW];
    const float offset = (float)analyser->offset;
    for (size_t n = 0; n < frames; n++)
        centred[n] = samples[n] - offset;
    sum->energy += vector_dot(centred, centred, frames);
    sum->frames += frames;
    if (framer_next(&analyser->framer, &(const float *){centred}, &frames))
        add_window(analyser, sum);
}

void analyser_feed(struct analyser *analyser, const float *samples, size_t frames, struct spectrum_sum *sum)
{
    for (size_t at = 0, count; at < frames; at += count) {
        count = MIN(frames - at, analyser->framer.wanted_frames);
        take_in(analyser, samples + at, count, sum);
    }
}

void analyser_finish(struct analyser *analyser, struct spectrum_sum *sum)
{
    for (size_t missing = analyser->framer.wanted_frames; missing <= OVERHANG; missing += SPECTRUM_HOP_FRAMES) {
        framer_next(&analyser->framer, &(const float *){NULL}, &(size_t){WINDOW});
        add_window(analyser, sum);
    }
}

void analyser_add_sound(struct analyser *analyser, const float *samples, size_t frames, struct spectrum_sum *sum)
{
    analyser_restart(analyser);
    analyser_feed(analyser, samples, frames, sum);
    analyser_finish(analyser, sum);
}
