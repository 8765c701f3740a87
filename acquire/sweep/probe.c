/* Both searches are cross-correlations with the phase transform (Knapp and Carter 1976): all frequencies count alike,
 * so that neither the loudspeaker's colour nor a hum matters. */
#include "acquire/sweep/probe.h"

#include "core/memory.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

enum {
    EDGE_FRAMES = 160,
    SOUGHT_FRAMES = 8192,
    EARLY_FRAMES = 512, /* the direct sound and the first reflections */
    SEARCH_FRAMES = 32768,
    PIECE_FRAMES = 2048,
    PIECE_TRANSFORM = 2 * PIECE_FRAMES,
    PIECE_BINS = PIECE_FRAMES + 1,
    CONVERTER_FRAMES = 8, /* over which a change of rate may spread an impulse */
    DRIFT_FRAMES = 3,     /* over two pieces, 700 ppm; the least that USB loses is 1 ms, or 16 frames */
};
_Static_assert(SOUGHT_FRAMES + PROBE_LATEST_FRAMES <= SEARCH_FRAMES, "the search would wrap");

static const double CLEAR_EXCESS = 1.6;     /* over the energy that chance puts there, which varies by 6% */
static const float CHANCE_AGREEMENT = 0.1F; /* unrelated pieces stay under 0.08 */
static const float BROKEN_SHARE = 0.4F;     /* of the best agreement between two pieces */

enum { WINDOW = 1024, HOP = WINDOW / 4, FIRST_BIN = 13, SMOOTHING_BINS = 6 }; /* a bin is 15.6 Hz */

static const float SILENCE = 1e-16F;
static const float EMPTY_SHARE = 1e-5F; /* of the mean power: a bin under it is empty, as above a slow card's band */

/* Over the mean spectrum, a window of steady noise has a mean power of 1 with a deviation of 0.07. */
static const float LOUDEST_WINDOW = 1.5F, FAINTEST_WINDOW = 0.6F;

struct probe {
    size_t frames;
    float *samples;
    float *padded;
    float complex *product, *pieces[3];
    struct stft *search, *piece, *window;
    float power[WINDOW / 2 + 1], mean[GAUGE_BINS];
    struct pool pool;
};

struct probe *probe_create(double steady_s, struct error *err)
{
    struct probe *probe = NEW(struct probe, 1, err);
    if (!probe)
        return NULL;
    probe->frames = PROBE_FILL_FRAMES + (size_t)lround(steady_s * PROBE_RATE_HZ) + PROBE_TAIL_FRAMES;
    probe->samples = POOL_NEW(&probe->pool, float, probe->frames);
    probe->padded = POOL_NEW(&probe->pool, float, SEARCH_FRAMES);
    probe->product = POOL_NEW(&probe->pool, float complex, SEARCH_FRAMES / 2 + 1);
    for (size_t i = 0; i < COUNT_OF(probe->pieces); i++)
        probe->pieces[i] = POOL_NEW(&probe->pool, float complex, PIECE_BINS);
    probe->search = stft_new(&probe->pool, (struct stft_config){SEARCH_FRAMES, SEARCH_FRAMES, STFT_RECTANGLE});
    probe->piece = stft_new(&probe->pool, (struct stft_config){PIECE_TRANSFORM, PIECE_TRANSFORM, STFT_RECTANGLE});
    probe->window = stft_new(&probe->pool, (struct stft_config){WINDOW, HOP, STFT_HANN});
    if (pool_ok(&probe->pool, err))
        return probe;
    probe_destroy(probe);
    return NULL;
}

struct sound probe_draw(struct probe *probe, struct random *random, double level_dbfs)
{
    random_noise(random, (float)pow(10, level_dbfs / 20), probe->samples, probe->frames);
    for (size_t n = 0; n < EDGE_FRAMES; n++) {
        const float rise = 0.5F - 0.5F * cosf((float)M_PI * (float)n / EDGE_FRAMES);
        probe->samples[n] *= rise;
        probe->samples[probe->frames - 1 - n] *= rise;
    }
    return (struct sound){probe->samples, probe->frames, PROBE_RATE_HZ, 1};
}

static size_t transform_frames(const struct stft *stft)
{
    return 2 * (stft_bins(stft) - 1);
}

static const float complex *padded_spectrum(struct probe *probe, struct stft *stft, const float *samples, size_t frames)
{
    memset(probe->padded, 0, transform_frames(stft) * sizeof(float));
    memcpy(probe->padded, samples, MIN(frames, transform_frames(stft)) * sizeof(float));
    return stft_forward(stft, probe->padded);
}

/* The phase of heard's spectrum over played's, as numbers of magnitude 1. */
static void cross_phase(struct probe *probe, struct stft *stft, const float *played, size_t played_frames,
                        const float *heard, size_t heard_frames, float complex *phase)
{
    memcpy(phase, padded_spectrum(probe, stft, played, played_frames), stft_bins(stft) * sizeof *phase);
    const float complex *spectrum = padded_spectrum(probe, stft, heard, heard_frames);
    for (size_t k = 0, bins = stft_bins(stft); k < bins; k++) {
        const float complex product = spectrum[k] * conjf(phase[k]);
        phase[k] = product / sqrtf(crealf(product) * crealf(product) + cimagf(product) * cimagf(product) + 1e-30F);
    }
}

/* From probe->product into probe->padded; negative lags lie at the end. */
static const float *correlation(struct probe *probe, struct stft *stft)
{
    memset(probe->padded, 0, transform_frames(stft) * sizeof(float));
    stft_add_inverse(stft, probe->product, probe->padded);
    return probe->padded;
}

/* Goes by the energy of the early paths together: in a live room, or with a drifting clock, no single one stands out.
 * The correlation has an energy of 1 in all. */
bool probe_find(struct probe *probe, const float *heard, size_t frames, size_t *arrival)
{
    cross_phase(probe, probe->search, probe->samples, MIN(probe->frames, SOUGHT_FRAMES), heard, frames, probe->product);
    const float *by_lag = correlation(probe, probe->search);
    size_t start = 0;
    double energy = 0, most = 0;
    for (size_t lag = 0; lag < MIN(frames, PROBE_LATEST_FRAMES); lag++) {
        const float leaving = lag >= EARLY_FRAMES ? by_lag[lag - EARLY_FRAMES] : 0;
        energy += by_lag[lag] * by_lag[lag] - leaving * leaving;
        if (energy > most) {
            most = energy;
            start = lag + 1 - MIN(lag + 1, EARLY_FRAMES);
        }
    }
    *arrival = start;
    for (size_t lag = start; lag < start + EARLY_FRAMES; lag++)
        if (fabsf(by_lag[lag]) > fabsf(by_lag[*arrival]))
            *arrival = lag;
    return most > CLEAR_EXCESS * EARLY_FRAMES / (double)MIN(frames, SEARCH_FRAMES);
}

float probe_direct_share(struct probe *probe, const float *heard, size_t frames)
{
    cross_phase(probe, probe->piece, probe->samples, PIECE_FRAMES, heard, MIN(frames, PIECE_FRAMES), probe->product);
    const float *by_lag = correlation(probe, probe->piece), *early = by_lag + PIECE_TRANSFORM - CONVERTER_FRAMES;
    return vector_dot(by_lag, by_lag, CONVERTER_FRAMES) + vector_dot(early, early, CONVERTER_FRAMES);
}

/* How well the impulse responses that two pieces show agree, at about the same delay. */
static float agreement(struct probe *probe, const float complex *earlier, const float complex *later)
{
    for (size_t k = 0; k < PIECE_BINS; k++)
        probe->product[k] = later[k] * conjf(earlier[k]);
    const float *by_lag = correlation(probe, probe->piece);
    float best = 0;
    for (size_t lag = 0; lag <= 2 * DRIFT_FRAMES; lag++)
        best = larger(best, by_lag[(lag + PIECE_TRANSFORM - DRIFT_FRAMES) % PIECE_TRANSFORM]);
    return best;
}

/* Each piece is compared with the next but one, since a piece with a break in it agrees with both its neighbours.
 * The pieces end with the probe, so that the last one is nearly all tail. */
bool probe_is_unbroken(struct probe *probe, const float *heard)
{
    float worst = INFINITY, best = 0;
    for (size_t i = 0, at = probe->frames % PIECE_FRAMES; at < probe->frames; i++, at += PIECE_FRAMES) {
        cross_phase(probe, probe->piece, probe->samples + at, PIECE_FRAMES, heard + at, PIECE_FRAMES,
                    probe->pieces[i % 3]);
        if (i < 2)
            continue;
        const float value = agreement(probe, probe->pieces[(i - 2) % 3], probe->pieces[i % 3]);
        worst = smaller(worst, value);
        best = larger(best, value);
    }
    return best > CHANCE_AGREEMENT && worst > BROKEN_SHARE * best;
}

static const float *window_power(struct probe *probe, const float *samples)
{
    stft_power(probe->window, samples, probe->power);
    return probe->power + FIRST_BIN;
}

/* Fills probe->mean, with a floor added, and returns that floor. */
static float average(struct probe *probe, const float *samples, size_t frames)
{
    const size_t windows = (frames - WINDOW) / HOP + 1;
    memset(probe->mean, 0, sizeof probe->mean);
    for (size_t i = 0; i < windows; i++)
        vector_add(probe->mean, 1 / (float)windows, window_power(probe, samples + i * HOP), GAUGE_BINS);
    const float floor_power = SILENCE + EMPTY_SHARE * vector_sum(probe->mean, GAUGE_BINS) / GAUGE_BINS;
    for (size_t k = 0; k < GAUGE_BINS; k++)
        probe->mean[k] += floor_power;
    return floor_power;
}

double gauge_level_dbfs(struct probe *probe, const float *samples, size_t frames)
{
    average(probe, samples, frames);
    return 10 * log10(vector_sum(probe->mean, GAUGE_BINS) / (double)GAUGE_BINS);
}

bool gauge_is_steady(struct probe *probe, const float *samples, size_t frames)
{
    const float floor_power = average(probe, samples, frames);
    float filled_bins = 0;
    for (size_t k = 0; k < GAUGE_BINS; k++)
        filled_bins += 1 - floor_power / probe->mean[k];
    for (size_t at = 0; at + WINDOW <= frames; at += HOP) {
        const float *power = window_power(probe, samples + at);
        float relative = 0;
        for (size_t k = 0; k < GAUGE_BINS; k++)
            relative += power[k] / probe->mean[k];
        if (relative > LOUDEST_WINDOW * filled_bins || relative <= FAINTEST_WINDOW * filled_bins)
            return false;
    }
    return true;
}

struct gauge_ripple gauge_ripple(struct probe *probe, const float *samples, size_t frames)
{
    average(probe, samples, frames);
    for (size_t k = 0; k < GAUGE_BINS; k++)
        probe->mean[k] = logf(probe->mean[k]);
    struct gauge_ripple ripple;
    for (size_t k = 0; k < GAUGE_BINS; k++) {
        const size_t reach = MIN(SMOOTHING_BINS, MIN(k, GAUGE_BINS - 1 - k)), count = 2 * reach + 1;
        ripple.values[k] = probe->mean[k] - vector_sum(probe->mean + k - reach, count) / (float)count;
    }
    vector_scale(ripple.values, 1 / sqrtf((float)ripple_correlation(&ripple, &ripple) + SILENCE), GAUGE_BINS);
    return ripple;
}

double ripple_correlation(const struct gauge_ripple *a, const struct gauge_ripple *b)
{
    return vector_dot(a->values, b->values, GAUGE_BINS);
}

void probe_destroy(struct probe *probe)
{
    if (!probe)
        return;
    pool_release(&probe->pool);
    free(probe);
}
