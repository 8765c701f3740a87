#include "core/array/spectra.h"

#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

enum {
    LAG_HOPS = 5,       /* the past ends this long ago, so that an onset is not part of its own */
    SETTLING_HOPS = 16, /* until the past is steady enough to give a floor */
};

#define PAST_MEMORY 0.95F /* per hop: 80 ms */
#define FLOOR_CREEP 1.01F /* per hop: the floor follows a rising noise at 11 dB a second */
#define SILENCE 1e-14F    /* under the noise of any converter */

/* A band counts half as an onset at this many times its past. Of the floor, which is not an echo, less will do. */
#define OVER_PAST 6.5F
#define OVER_FLOOR 4.F

struct spectra {
    struct channel_list channels;
    const struct cross_spectra *whitener;
    struct stft *stft;
    float window[ARRAY_MOST_CHANNELS][ARRAY_WINDOW_FRAMES];
    size_t filled;
    uint64_t hops;
    float recent[LAG_HOPS][ARRAY_BINS], past[ARRAY_BINS], floor[ARRAY_BINS];
    struct hop hop;
};

struct spectra *spectra_create(const struct channel_list *channels, const struct cross_spectra *whitener,
                               struct error *err)
{
    struct spectra *spectra = NEW(struct spectra, 1, err);
    if (!spectra)
        return NULL;
    spectra->channels = *channels;
    spectra->whitener = whitener;
    spectra->stft = stft_create(&(struct stft_config){ARRAY_WINDOW_FRAMES, ARRAY_HOP_FRAMES, STFT_HANN}, err);
    if (!spectra->stft) {
        free(spectra);
        return NULL;
    }
    return spectra;
}

void spectra_restart(struct spectra *spectra)
{
    spectra->filled = spectra->hops = 0;
    memset(spectra->past, 0, sizeof spectra->past);
}

VECTORISED static void find_power(const struct channel_spectra *x, size_t channels, float *smoothed)
{
    float power[ARRAY_BINS + 2];
    spectra_power(x, channels, power + 1);
    power[0] = power[1];
    power[ARRAY_BINS + 1] = power[ARRAY_BINS];
    for (size_t k = 0; k < ARRAY_BINS; k++)
        smoothed[k] = (power[k] + power[k + 1] + power[k + 2]) * (1.F / 3) + SILENCE;
}

VECTORISED static void transform(struct spectra *spectra)
{
    struct hop *hop = &spectra->hop;
    for (size_t m = 0; m < spectra->channels.count; m++) {
        const float *parts = (const float *)(stft_forward(spectra->stft, spectra->window[m]) + ARRAY_FIRST_BIN);
#pragma omp simd
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            hop->spectra.re[m][k] = parts[2 * k];
            hop->spectra.im[m][k] = parts[2 * k + 1];
        }
    }
    find_power(&hop->spectra, spectra->channels.count, hop->power);
}

VECTORISED static void find_onsets(struct spectra *spectra, const float *power)
{
    struct hop *hop = &spectra->hop;
    float *lagged = spectra->recent[hop->number % LAG_HOPS];
    /* At first the mean so far stands in for the past. */
    const bool young = hop->number < LAG_HOPS, settled = hop->number >= SETTLING_HOPS;
    const float memory = young ? 0 : smaller(PAST_MEMORY, 1 - 1 / (float)(hop->number - LAG_HOPS + 2));
    if (young)
        memcpy(lagged, power, sizeof hop->power);
    if (!settled)
        for (size_t k = 0; k < ARRAY_BINS; k++)
            spectra->floor[k] = 1e30F;
#pragma omp simd
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        const float past = memory * spectra->past[k] + (1 - memory) * lagged[k];
        const float floor = smaller(past, FLOOR_CREEP * spectra->floor[k]);
        const float ratio = smaller(larger((OVER_PAST * (past - floor) + OVER_FLOOR * floor) / power[k], 0.01F), 100);
        spectra->past[k] = past;
        spectra->floor[k] = floor;
        lagged[k] = power[k];
        hop->onset[k] = 1 / (1 + ratio * ratio * ratio * ratio);
    }
}

const struct hop *spectra_next(struct spectra *spectra, const float **samples, size_t *frames)
{
    const struct channel_list *channels = &spectra->channels;
    const size_t taken = MIN(*frames, ARRAY_WINDOW_FRAMES - spectra->filled), stride = channels->stride;
    for (size_t m = 0; m < channels->count; m++) {
        const float *from = *samples + channels->index[m];
        float *to = spectra->window[m] + spectra->filled;
        for (size_t n = 0; n < taken; n++)
            to[n] = from[n * stride];
    }
    *samples += taken * stride;
    *frames -= taken;
    spectra->filled += taken;
    if (spectra->filled < ARRAY_WINDOW_FRAMES)
        return NULL;

    spectra->hop.number = spectra->hops++;
    transform(spectra);
    float white_power[ARRAY_BINS];
    if (spectra->whitener) {
        cross_whiten(*spectra->whitener, &spectra->hop.spectra, &spectra->hop.white);
        find_power(&spectra->hop.white, channels->count, white_power);
    }
    find_onsets(spectra, spectra->whitener ? white_power : spectra->hop.power);
    spectra->filled -= ARRAY_HOP_FRAMES;
    for (size_t m = 0; m < channels->count; m++)
        memmove(spectra->window[m], spectra->window[m] + ARRAY_HOP_FRAMES, spectra->filled * sizeof(float));
    return &spectra->hop;
}

void spectra_destroy(struct spectra *spectra)
{
    if (spectra)
        stft_destroy(spectra->stft);
    free(spectra);
}
