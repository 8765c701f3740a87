#include "core/suppress/framing.h"

#include "core/memory.h"

struct framing framing_for(int rate_hz)
{
    const size_t hop = 4 * (size_t)(rate_hz / 500), window = HOPS_PER_WINDOW * hop, bins = window / 2 + 1;
    return (struct framing){rate_hz, hop, window, bins, MIN(bins, MODEL_BINS)};
}

struct stft *framing_stft(size_t window_frames, struct error *err)
{
    return stft_create(&(struct stft_config){window_frames, window_frames / HOPS_PER_WINDOW, STFT_HANN}, err);
}

size_t framing_row(const struct framing *framing, size_t frame)
{
    return (frame + framing->hop / 2 - framing->window / 2) / framing->hop;
}

void bands_init(struct bands *bands, size_t bins, size_t quality)
{
    *bands = (struct bands){.count = 1, .bins = bins};
    for (size_t low = 0, high; low < bins - 1; low = high) {
        high = MIN(low + MAX((low + quality / 2) / quality, 1), bins - 1);
        for (size_t k = low; k < high; k++) {
            bands->upper[k] = (float)(k - low) / (float)(high - low);
            bands->width[bands->count - 1] += 1 - bands->upper[k];
            bands->width[bands->count] += bands->upper[k];
        }
        bands->centre[bands->count++] = high;
    }
    bands->width[bands->count - 1] += 1;
}

void bands_pool(const struct bands *bands, const float *per_bin, float *per_band)
{
    float from_below = 0;
    for (size_t b = 0; b + 1 < bands->count; b++) {
        float own = from_below;
        from_below = 0;
        for (size_t k = bands->centre[b]; k < bands->centre[b + 1]; k++) {
            own += (1 - bands->upper[k]) * per_bin[k];
            from_below += bands->upper[k] * per_bin[k];
        }
        per_band[b] = own / bands->width[b];
    }
    per_band[bands->count - 1] = (from_below + per_bin[bands->bins - 1]) / bands->width[bands->count - 1];
}

void bands_spread(const struct bands *bands, const float *per_band, float *per_bin)
{
    for (size_t b = 0; b + 1 < bands->count; b++)
        for (size_t k = bands->centre[b]; k < bands->centre[b + 1]; k++)
            per_bin[k] = (1 - bands->upper[k]) * per_band[b] + bands->upper[k] * per_band[b + 1];
    per_bin[bands->bins - 1] = per_band[bands->count - 1];
}
