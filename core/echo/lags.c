#include "core/echo/lags.h"

#include "core/memory.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

enum {
    WINDOW = ECHO_WINDOW_FRAMES,
    WINDOW_HOP = WINDOW / 4,
    BLOCK = WINDOW / 2, /* is correlated with itself and the block before it */
    MOMENT = 256,       /* the short window in which onsets are found */
    MOMENT_HOP = MOMENT / 4,
    MOMENT_BINS = MOMENT / 2 + 1,
    ONSET_GAP = 3, /* hops between a moment and the past with which it is compared, so that they barely overlap */
    FINE_WINDOW = WINDOW * ECHO_LAGS_PER_FRAME,
};

static const float BIN_HZ = 16000.F / WINDOW;
static const float ONSET_RISE = 1.4F; /* nats of power: 6 dB */
static const float SILENCE = 1e-18F;  /* a power far below that of any recording's last bit */

/* All that a restart forgets. */
struct memory {
    float samples[WINDOW + WINDOW_HOP]; /* a window, then the hop that is being filled */
    size_t filled, hops, moments;
    float past[ONSET_GAP][MOMENT_BINS]; /* the decaying mean of power, as of each of the last moments */
    float early[WINDOW + MOMENT], late[WINDOW + MOMENT];
};

struct echo_listener {
    bool steady;
    struct stft *window, *moment, *block, *fine;
    struct memory memory;
    float complex spectrum[FINE_WINDOW / 2 + 1];
    float signal[FINE_WINDOW], squares[ECHO_LAGS], means[ECHO_LAGS];
    double totals[ECHO_LAGS + 1];
    struct lags onset_lags;
};

void echo_sum_add(struct echo_sum *sum, const struct echo_sum *more)
{
    vector_add(sum->power, 1, more->power, ECHO_BINS);
    vector_add((float *)sum->cross, 1, (const float *)more->cross, 2 * ECHO_BINS);
    sum->windows += more->windows;
    sum->change += more->change;
    sum->moments += more->moments;
}

bool echo_sum_is_steady(const struct echo_sum *sum)
{
    return sum->change <= 0.6F * sum->moments; /* Gaussian noise of any colour gives 0.4, and speech 1 or more */
}

struct echo_listener *echo_listener_create(bool steady, struct error *err)
{
    struct echo_listener *listener = NEW(struct echo_listener, 1, err);
    if (!listener)
        return NULL;
    listener->steady = steady;
    if ((listener->window = stft_create(&(struct stft_config){WINDOW, WINDOW_HOP, STFT_HANN}, err)) &&
        (listener->moment = stft_create(&(struct stft_config){MOMENT, MOMENT_HOP, STFT_HANN}, err)) &&
        (listener->block = stft_create(&(struct stft_config){WINDOW, WINDOW, STFT_RECTANGLE}, err)) &&
        (listener->fine = stft_create(&(struct stft_config){FINE_WINDOW, FINE_WINDOW, STFT_RECTANGLE}, err)))
        return listener;
    echo_listener_destroy(listener);
    return NULL;
}

void echo_listener_destroy(struct echo_listener *listener)
{
    if (!listener)
        return;
    stft_destroy(listener->window);
    stft_destroy(listener->moment);
    stft_destroy(listener->block);
    stft_destroy(listener->fine);
    free(listener);
}

void echo_listener_restart(struct echo_listener *listener)
{
    memset(&listener->memory, 0, sizeof listener->memory);
}

/* The mean of the values within reach of each. means may be values. */
VECTORISED static void smooth(struct echo_listener *listener, const float *values, size_t count, size_t reach,
                              float *means)
{
    double *totals = listener->totals;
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
    stft_power(listener->window, listener->memory.samples + WINDOW_HOP, power);
    smooth(listener, power, ECHO_BINS, 32, envelope);
    if (!(envelope[ECHO_BINS / 8] > SILENCE))
        return;
    for (size_t k = 0; k < ECHO_BINS; k++)
        sum->power[k] += power[k] / (envelope[k] + SILENCE);
    sum->windows++;
}

/* Splits a moment in two. Its early part keeps the bands that are well above their recent past. Its late part stresses
 * the quiet bands, where an echo has least to compete with. The two exponents add up to 1, so level drops out. */
VECTORISED static void add_moment(struct echo_listener *listener, const float *samples, size_t at, struct echo_sum *sum)
{
    struct memory *memory = &listener->memory;
    const float complex *spectrum = stft_forward(listener->moment, samples);
    float power[MOMENT_BINS], rise[MOMENT_BINS];
    float complex early[MOMENT_BINS], late[MOMENT_BINS];
    for (size_t k = 0; k < MOMENT_BINS; k++)
        power[k] = crealf(spectrum[k]) * crealf(spectrum[k]) + cimagf(spectrum[k]) * cimagf(spectrum[k]);
    smooth(listener, power, MOMENT_BINS, 3, power);
    float *past = memory->past[memory->moments % ONSET_GAP];
    const float *newest = memory->past[(memory->moments + ONSET_GAP - 1) % ONSET_GAP];
    const bool settled = memory->moments++ >= 10;
    const float decay = settled ? 0.15F : 0.5F;
    for (size_t k = 0; k < MOMENT_BINS; k++) {
        const float now = larger(power[k], 0) + SILENCE, level = quick_log(now);
        rise[k] = level - quick_log(past[k] + SILENCE);
        const float onset = (float)settled / (1 + quick_exp(2.5F * (ONSET_RISE - rise[k])));
        early[k] = spectrum[k] * (onset * quick_exp(-0.25F * level));
        late[k] = spectrum[k] * quick_exp(-0.75F * quick_log(now + 0.2F * past[k]));
        past[k] = newest[k] + decay * (now - newest[k]);
    }
    stft_add_inverse(listener->moment, early, memory->early + at);
    stft_add_inverse(listener->moment, late, memory->late + at);
    sum->change += (float)settled * vector_dot(rise, rise, MOMENT_BINS) / MOMENT_BINS;
    sum->moments += (float)settled;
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

static void add_hop(struct echo_listener *listener, struct echo_sum *sum)
{
    struct memory *memory = &listener->memory;
    const size_t in_block = memory->hops++ * WINDOW_HOP % BLOCK;
    if (memory->hops >= 3)
        add_window(listener, sum);
    for (size_t at = 0; at < WINDOW_HOP && !listener->steady; at += MOMENT_HOP)
        add_moment(listener, memory->samples + WINDOW + at + MOMENT_HOP - MOMENT, BLOCK + in_block + at, sum);
    if (!listener->steady && in_block + WINDOW_HOP == BLOCK)
        add_block(listener, sum);
    memmove(memory->samples, memory->samples + WINDOW_HOP, WINDOW * sizeof(float));
    memory->filled = 0;
}

void echo_listener_feed(struct echo_listener *listener, const float *samples, size_t frames, struct echo_sum *sum)
{
    struct memory *memory = &listener->memory;
    while (frames > 0) {
        const size_t taken = MIN(frames, WINDOW_HOP - memory->filled);
        memcpy(memory->samples + WINDOW + memory->filled, samples, taken * sizeof *samples);
        memory->filled += taken;
        samples += taken;
        frames -= taken;
        if (memory->filled == WINDOW_HOP)
            add_hop(listener, sum);
    }
}

/* Divides by the local deviation, which a few tall peaks must not raise. */
VECTORISED static void standardise(struct echo_listener *listener, struct lags *lags)
{
    enum { COUNT = ECHO_LAGS - ECHO_FIRST_LAG };
    float *heights = lags->height + ECHO_FIRST_LAG, *squares = listener->squares, *means = listener->means;
    for (size_t i = 0; i < COUNT; i++)
        squares[i] = heights[i] * heights[i];
    const size_t reach = 160 * ECHO_LAGS_PER_FRAME;
    smooth(listener, squares, COUNT, reach, means);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < COUNT; i++)
            means[i] = smaller(squares[i], 5 * means[i]);
        smooth(listener, means, COUNT, reach, means);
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
    standardise(listener, lags);
}

static void cepstrum(struct echo_listener *listener, const struct echo_sum *sum)
{
    float level[ECHO_BINS], outline[ECHO_BINS];
    for (size_t k = 0; k < ECHO_BINS; k++)
        level[k] = quick_log(sum->power[k] / sum->windows + 1e-2F);
    smooth(listener, level, ECHO_BINS, 32, outline);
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
    smooth(listener, power, ECHO_BINS, 20, power);
    const float complex *spectrum = stft_forward(listener->block, correlation);
    for (size_t k = 0; k < ECHO_BINS; k++)
        listener->spectrum[k] = spectrum[k] / sqrtf(power[k] + SILENCE);
}

bool echo_listener_lags(struct echo_listener *listener, const struct echo_sum *sum, double bandwidth_hz,
                        struct lags *lags)
{
    if (sum->windows < 1 || !isfinite(vector_sum(sum->power, ECHO_BINS) + sum->change))
        return false;
    const float top_hz = (float)bandwidth_hz;
    cepstrum(listener, sum);
    spectrum_to_lags(listener, top_hz, lags);
    if (sum->moments > 0) {
        const float share = echo_sum_is_steady(sum) ? 0.2F : 0.8F;
        onset_spectrum(listener, sum);
        spectrum_to_lags(listener, top_hz, &listener->onset_lags);
        vector_scale(lags->height, 1 - share, ECHO_LAGS);
        vector_add(lags->height, share, listener->onset_lags.height, ECHO_LAGS);
        standardise(listener, lags);
    }
    return isfinite(vector_sum(lags->height, ECHO_LAGS));
}
