#include "core/suppress/bands.h"

#include <math.h>

static const double WIDENING = 4.5; /* the power of a band's number by which the spare bins are shared out */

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

void bands_pool(const struct bands *bands, const float *per_bin, float *per_band)
{
    float from_below = 0;
    for (size_t b = 0; b + 1 < BANDS; b++) {
        float own = from_below;
        from_below = 0;
        for (size_t k = bands->centre[b]; k < bands->centre[b + 1]; k++) {
            own += (1 - bands->upper[k]) * per_bin[k];
            from_below += bands->upper[k] * per_bin[k];
        }
        per_band[b] = own / bands->width[b];
    }
    per_band[BANDS - 1] = (from_below + per_bin[BAND_BINS - 1]) / bands->width[BANDS - 1];
}

void bands_spread(const struct bands *bands, const float *per_band, float *per_bin)
{
    for (size_t k = 0; k < LOWEST_BIN; k++)
        per_bin[k] = per_band[0];
    for (size_t b = 0; b + 1 < BANDS; b++)
        for (size_t k = bands->centre[b]; k < bands->centre[b + 1]; k++)
            per_bin[k] = (1 - bands->upper[k]) * per_band[b] + bands->upper[k] * per_band[b + 1];
    per_bin[BAND_BINS - 1] = per_band[BANDS - 1];
}
