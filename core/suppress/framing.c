#include "core/suppress/framing.h"

#include "core/memory.h"

struct framing framing_for(int rate_hz)
{
    const size_t hop = 4 * (size_t)(rate_hz / 500), window = HOPS_PER_WINDOW * hop, bins = window / 2 + 1;
    return (struct framing){rate_hz, hop, window, bins, MIN(bins, BAND_BINS)};
}

struct stft *framing_stft(size_t window_frames, struct error *err)
{
    return stft_create(&(struct stft_config){window_frames, window_frames / HOPS_PER_WINDOW, STFT_HANN}, err);
}

size_t framing_row(const struct framing *framing, size_t frame)
{
    return (frame + framing->hop / 2 - framing->window / 2) / framing->hop;
}

bool framing_is_muted(const struct framing *framing, const float *window)
{
    for (const float *hop = window; hop < window + framing->window; hop += framing->hop) {
        size_t still = 1;
        while (still < framing->hop && hop[still] == hop[0])
            still++;
        if (still == framing->hop)
            return true;
    }
    return false;
}
