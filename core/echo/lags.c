#include "core/echo/lags.h"

#include "core/signal/framer.h"
#include "core/signal/steadiness.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>

enum {
    WINDOW = ECHO_WINDOW_FRAMES,
    WINDOW_HOP = WINDOW / 4,
    BLOCK = WINDOW / 2, /* is correlated with itself and the block before it */
    MOMENT = 256,       /* the short window in which onsets are found */
    MOMENT_HOP = MOMENT / 4,
    MOMENT_BINS = MOMENT / 2 + 1,
    ONSET_GAP = 3, /* hops between a moment and the past with which it is compared, so that they barely overlap */
    SETTLING_MOMENTS = 10,
    ENVELOPE_REACH = 32, /* bins */
    FINE_WINDOW = WINDOW * ECHO_LAGS_PER_FRAME,
};

static const float BIN_HZ = (float)CUE_RATE_HZ / WINDOW;
static const float NOTCH_FLOOR = 0.3F; /* of the envelope: deeper notches are mostly noise */
static const float ONSET_RISE = 4;     /* of power over its past, at which a band counts half as an onset */
static const float PAST_DECAY = 0.15F; /* for each moment */
static const float EARLY_WHITENING = 0.25F;
static const float ONSET_SHARE = 0.8F; /* of the lags of a sound that changes */

/* Peaks grow with the root of a sound's length, until the room's own scattering limits them. */
static const float CLEAR_STEADY_S = 0.5F, CLEAR_CHANGING_S = 1.4F;

static const float SILENCE = 1e-18F; /* a power far below that of any recording's last bit */

/* All that a restart forgets. */
struct memory {
    size_t moments;
    float past[ONSET_GAP][MOMENT_BINS]; /* the decaying mean of power, as of each of the last moments */
    float early[WINDOW + MOMENT], late[WINDOW + MOMENT];
};

struct echo_listener {
    bool steady;
    struct stft *window, *moment, *block, *fine;
    struct framer windows, moments;
    struct memory memory;
    float complex spectrum[FINE_WINDOW / 2 + 1];
    float signal[FINE_WINDOW];
    struct lags onset_lags;
};

void echo_sum_add(struct echo_sum *sum, const struct echo_sum *more)
{
    vector_add(sum->power, 1, more->power, ECHO_BINS);
    vector_add((float *)sum->cross, 1, (const float *)more->cross, 2 * ECHO_BINS);
    sum->windows += more->windows;
    vector_add(sum->roots, 1, more->roots, ECHO_BANDS);
    vector_add(sum->inverses, 1, more->inverses, ECHO_BANDS);
}

struct echo_listener *echo_listener_new(struct pool *pool, bool steady)
{
    struct echo_listener *listener = POOL_NEW(pool, struct echo_listener, 1);
    if (!listener)
        return NULL;
    listener->steady = steady;
    listener->windows = framer_new(pool, 1, WINDOW, WINDOW_HOP);
    listener->moments = framer_new(pool, 1, MOMENT, MOMENT_HOP);
    listener->window = stft_new(pool, (struct stft_config){WINDOW, WINDOW_HOP, STFT_ROOT_HANN});
    listener->moment = stft_new(pool, (struct stft_config){MOMENT, MOMENT_HOP, STFT_HANN});
    listener->block = stft_new(pool, (struct stft_config){WINDOW, WINDOW, STFT_RECTANGLE});
    listener->fine = stft_new(pool, (struct stft_config){FINE_WINDOW, FINE_WINDOW, STFT_RECTANGLE});
    return listener;
}

void echo_listener_restart(struct echo_listener *listener)
{
    memset(&listener->memory, 0, sizeof listener->memory);
    framer_restart(&listener->windows, WINDOW_HOP);
    framer_restart(&listener->moments, MOMENT - MOMENT_HOP);
}

/* The mean of the values within reach of each. means may be values. */
VECTORISED static void smooth(const float *values, size_t count, size_t reach, float *means)
{
    double totals[ECHO_LAGS + 1];
    totals[0] = 0;
    for (size_t i = 0; i < count; i++)
        totals[i + 1] = totals[i] + values[i];
    for (size_t i = 0; i < reach; i++) {
        means[i] = (float)totals[i + reach + 1] / (float)(i + reach + 1);
        means[count - 1 - i] = (float)(totals[count] - totals[count - 1 - i - reach]) / (float)(i + reach + 1);
    }
    const float share = 1 / (float)(2 * reach + 1);
    for (size_t i = reach; i < count - reach; i++)
        means[i] = (float)(totals[i + reach + 1] - totals[i - reach]) * share;
}

VECTORISED static void add_window(struct echo_listener *listener, struct echo_sum *sum)
{
    float power[ECHO_BINS], envelope[ECHO_BINS];
    stft_power(listener->window, framer_window(&listener->windows, 0), power);
    smooth(power, ECHO_BINS, ENVELOPE_REACH, envelope);
    if (!(envelope[ECHO_BINS / 8] > SILENCE))
        return;
    for (size_t k = 0; k < ECHO_BINS; k++)
        sum->power[k] += power[k] / (envelope[k] + SILENCE);
    for (size_t band = 0; band < ECHO_BANDS; band++) {
        sum->roots[band] += sqrtf(envelope[band * ENVELOPE_REACH] + SILENCE);
        sum->inverses[band] += 1 / (envelope[band * ENVELOPE_REACH] + SILENCE);
    }
    sum->windows++;
}

/* Splits a moment in two. Its early part keeps the bands that are well above their recent past. Its late part stresses
 * the quiet bands, where an echo has least to compete with. The two exponents add up to 1, so level drops out. */
VECTORISED static void add_moment(struct echo_listener *listener, size_t at)
{
    struct memory *memory = &listener->memory;
    const float complex *spectrum = stft_forward(listener->moment, framer_window(&listener->moments, 0));
    float power[MOMENT_BINS];
    float complex early[MOMENT_BINS], late[MOMENT_BINS];
    for (size_t k = 0; k < MOMENT_BINS; k++)
        power[k] = crealf(spectrum[k]) * crealf(spectrum[k]) + cimagf(spectrum[k]) * cimagf(spectrum[k]);
    smooth(power, MOMENT_BINS, 3, power);
    float *past = memory->past[memory->moments % ONSET_GAP];
    const float *newest = memory->past[(memory->moments + ONSET_GAP - 1) % ONSET_GAP];
    const bool settled = memory->moments++ >= SETTLING_MOMENTS;
    const float decay = settled ? PAST_DECAY : 0.5F;
    for (size_t k = 0; k < MOMENT_BINS; k++) {
        const float now = larger(power[k], 0) + SILENCE, level = quick_log(now);
        const float shortfall = smaller(ONSET_RISE * past[k] / now, 1e6F);
        const float onset = (float)settled / (1 + shortfall * shortfall * sqrtf(shortfall));
        early[k] = spectrum[k] * (onset * quick_exp(-EARLY_WHITENING * level));
        late[k] = spectrum[k] * quick_exp((EARLY_WHITENING - 1) * level);
        past[k] = newest[k] + decay * (now - newest[k]);
    }
    stft_add_inverse(listener->moment, early, memory->early + at);
    stft_add_inverse(listener->moment, late, memory->late + at);
}

/* Adds the cross-spectrum whose first BLOCK lags are sum_n late[n] early[n - lag], with n in the newest block. */
VECTORISED static void add_block(struct echo_listener *listener, struct echo_sum *sum)
{
    struct memory *memory = &listener->memory;
    memset(memory->late, 0, BLOCK * sizeof(float));
    float *late = (float *)listener->spectrum, *cross = (float *)sum->cross;
    memcpy(late, stft_forward(listener->block, memory->late), sizeof sum->cross);
    const float *early = (const float *)stft_forward(listener->block, memory->early);
    for (size_t k = 0; k < 2 * ECHO_BINS; k += 2) {
        cross[k] += late[k] * early[k] + late[k + 1] * early[k + 1];
        cross[k + 1] += late[k + 1] * early[k] - late[k] * early[k + 1];
    }
    float *parts[] = {memory->early, memory->late};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        memmove(parts[i], parts[i] + BLOCK, (BLOCK + MOMENT) * sizeof(float));
        memset(parts[i] + BLOCK + MOMENT, 0, BLOCK * sizeof(float));
    }
}

void echo_listener_feed(struct echo_listener *listener, const float *samples, size_t frames, struct echo_sum *sum)
{
    const float *next = samples;
    for (size_t left = frames; framer_next(&listener->windows, &next, &left);)
        add_window(listener, sum);
    while (!listener->steady && framer_next(&listener->moments, &samples, &frames)) {
        const size_t in_block = listener->memory.moments * MOMENT_HOP % BLOCK;
        add_moment(listener, BLOCK + in_block);
        if (in_block + MOMENT_HOP == BLOCK)
            add_block(listener, sum);
    }
}

/* Divides by the local deviation, which a few tall peaks must not raise. */
VECTORISED static void standardise(struct lags *lags)
{
    enum { COUNT = ECHO_LAGS - ECHO_FIRST_LAG };
    float *heights = lags->height + ECHO_FIRST_LAG, squares[COUNT], means[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        squares[i] = heights[i] * heights[i];
    const size_t reach = 160 * ECHO_LAGS_PER_FRAME;
    smooth(squares, COUNT, reach, means);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < COUNT; i++)
            means[i] = smaller(squares[i], 5 * means[i]);
        smooth(means, COUNT, reach, means);
    }
    for (size_t i = 0; i < COUNT; i++) /* clipping at a square of 5 leaves 0.95 of a Gaussian's variance */
        heights[i] /= sqrtf(means[i] / 0.95F + 1e-30F);
    memset(lags->height, 0, ECHO_FIRST_LAG * sizeof(float));
    lags->height[ECHO_LAGS - 1] = 0;
}

/* From the listener's spectrum. The bass is left out: its peaks are too broad to place anything. */
static void spectrum_to_lags(struct echo_listener *listener, float top_hz, struct lags *lags)
{
    for (size_t k = 0; k < ECHO_BINS; k++) {
        const float hz = (float)k * BIN_HZ;
        listener->spectrum[k] *= larger(0, smaller(smaller(hz / 500, (top_hz - hz) / 200), 1));
    }
    memset(listener->spectrum + ECHO_BINS, 0, sizeof listener->spectrum - ECHO_BINS * sizeof(float complex));
    memset(listener->signal, 0, sizeof listener->signal);
    stft_add_inverse(listener->fine, listener->spectrum, listener->signal);
    memcpy(lags->height, listener->signal, sizeof lags->height);
    standardise(lags);
}

static void cepstrum(struct echo_listener *listener, const struct echo_sum *sum)
{
    float level[ECHO_BINS], outline[ECHO_BINS];
    for (size_t k = 0; k < ECHO_BINS; k++)
        level[k] = quick_log(sum->power[k] / sum->windows + NOTCH_FLOOR);
    smooth(level, ECHO_BINS, ENVELOPE_REACH, outline);
    for (size_t k = 0; k < ECHO_BINS; k++)
        listener->spectrum[k] = level[k] - outline[k];
}

/* The correlation's spectrum, without the direct sound and made flat. */
static void onset_spectrum(struct echo_listener *listener, const struct echo_sum *sum)
{
    float *correlation = listener->signal, power[ECHO_BINS];
    memset(correlation, 0, WINDOW * sizeof(float));
    stft_add_inverse(listener->block, sum->cross, correlation);
    for (size_t n = 0; n < WINDOW; n++)
        correlation[n] *= n < BLOCK ? larger(0, smaller((float)n / 16 - 1, 1)) : 0;
    stft_power(listener->block, correlation, power);
    smooth(power, ECHO_BINS, 20, power);
    const float complex *spectrum = stft_forward(listener->block, correlation);
    for (size_t k = 0; k < ECHO_BINS; k++)
        listener->spectrum[k] = spectrum[k] / sqrtf(power[k] + SILENCE);
}

bool echo_listener_lags(struct echo_listener *listener, const struct echo_sum *sum, double bandwidth_hz,
                        struct lags *lags)
{
    if (sum->windows < 1 || !isfinite(vector_sum(sum->power, ECHO_BINS) + vector_sum(sum->roots, ECHO_BANDS)))
        return false;
    const float seconds = sum->windows * WINDOW_HOP / CUE_RATE_HZ;
    lags->steady = listener->steady || levels_are_steady(sum->roots, sum->inverses, ECHO_BANDS, sum->windows);
    lags->clarity = sqrtf(smaller(seconds / (lags->steady ? CLEAR_STEADY_S : CLEAR_CHANGING_S), 1));
    const float top_hz = (float)bandwidth_hz;
    cepstrum(listener, sum);
    spectrum_to_lags(listener, top_hz, lags);
    if (!lags->steady) {
        onset_spectrum(listener, sum);
        spectrum_to_lags(listener, top_hz, &listener->onset_lags);
        vector_scale(lags->height, 1 - ONSET_SHARE, ECHO_LAGS);
        vector_add(lags->height, ONSET_SHARE, listener->onset_lags.height, ECHO_LAGS);
        standardise(lags);
    }
    return isfinite(vector_sum(lags->height, ECHO_LAGS));
}
