/* How the suppressor cuts sound up: windows of 32 ms, 8 ms apart, at any rate.
 * A "frame" is one sample, and a "row" is one window's line in a spectrogram. */
#ifndef CORE_SUPPRESS_FRAMING_H
#define CORE_SUPPRESS_FRAMING_H

#include "core/signal/stft.h"
#include "core/suppress/bands.h"

enum { HOPS_PER_WINDOW = 4 };

struct framing {
    int rate_hz;
    size_t hop, window;      /* in frames; the hop is a multiple of 4 and at most 8 ms */
    size_t bins, model_bins; /* all, and those that the bands cover */
};

static inline float squared_magnitude(float complex bin)
{
    return crealf(bin) * crealf(bin) + cimagf(bin) * cimagf(bin);
}

/* For a rate within core/limits.h. */
struct framing framing_for(int rate_hz);

/* A Hann transform with the framing's overlap. */
struct stft *framing_stft(size_t window_frames, struct error *err);

/* The row whose window is centred nearest to a frame, which must be at least half a window from the start. */
size_t framing_row(const struct framing *framing, size_t frame);

/* Whether the samples stand still through any hop of a window. */
bool framing_is_muted(const struct framing *framing, const float *window);

#endif
