#include "core/suppress/framing.h"

#include "core/memory.h"
#include "core/vector.h"

#include <math.h>

static const double WIDENING = 4.5; /* the power of a band's number by which the spare bins are shared out */

/* For a length with a larger prime factor, FFTW allocates memory in every transform. */
static bool has_only_small_factors(size_t number)
{
    for (size_t factor = 2; factor <= 13; factor++)
        while (number % factor == 0)
            number /= factor;
    return number == 1;
}

struct framing framing_for(int rate_hz)
{
    size_t quarter_hop = (size_t)rate_hz / 500;
    while (!has_only_small_factors(quarter_hop))
        quarter_hop--;
    const size_t hop = 4 * quarter_hop, window = HOPS_PER_WINDOW * hop, bins = window / 2 + 1;
    return (struct framing){rate_hz, hop, window, bins, MIN(bins, BAND_BINS)};
}

struct stft *framing_stft(struct pool *pool, size_t window_frames)
{
    return stft_new(pool, (struct stft_config){window_frames, window_frames / HOPS_PER_WINDOW, STFT_HANN});
}

void bands_init(struct bands *bands)
{
    *bands = (struct bands){.centre = {LOWEST_BIN}};
    for (size_t b = 1; b < BANDS; b++) {
        const size_t low = bands->centre[b - 1];
        const double spare = (double)(BAND_BINS - BANDS - LOWEST_BIN) * pow((double)b / (BANDS - 1), WIDENING);
        const size_t high = bands->centre[b] = LOWEST_BIN + b + (size_t)spare;
        for (size_t k = low; k < high; k++) {
            bands->upper[k] = (float)(k - low) / (float)(high - low);
            bands->width[b - 1] += 1 - bands->upper[k];
            bands->width[b] += bands->upper[k];
        }
    }
    bands->width[BANDS - 1] += 1;
}

VECTORISED void bands_pool(const struct bands *bands, float (*per_bin)[BAND_LANES], float (*per_band)[BAND_LANES])
{
    float from_below[BAND_LANES] = {0};
    for (size_t b = 0; b < BANDS; b++) {
        float own[BAND_LANES];
        memcpy(own, from_below, sizeof own);
        memset(from_below, 0, sizeof from_below);
        for (size_t k = bands->centre[b]; k < (b + 1 < BANDS ? bands->centre[b + 1] : BAND_BINS); k++)
#pragma omp simd
            for (size_t i = 0; i < BAND_LANES; i++) {
                own[i] += (1 - bands->upper[k]) * per_bin[k][i];
                from_below[i] += bands->upper[k] * per_bin[k][i];
            }
        vector_scale(own, 1 / bands->width[b], BAND_LANES);
        memcpy(per_band[b], own, sizeof own);
    }
}

VECTORISED void bands_spread(const struct bands *bands, float (*per_band)[BAND_LANES], float (*per_bin)[BAND_LANES])
{
    for (size_t b = 0, k = 0; b + 1 < BANDS; b++)
        for (; k < bands->centre[b + 1]; k++)
#pragma omp simd
            for (size_t i = 0; i < BAND_LANES; i++)
                per_bin[k][i] = per_band[b][i] + bands->upper[k] * (per_band[b + 1][i] - per_band[b][i]);
    memcpy(per_bin[BAND_BINS - 1], per_band[BANDS - 1], sizeof *per_bin);
}
