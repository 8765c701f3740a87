/* How the suppressor cuts sound up: windows of 32 ms, 8 ms apart, at any rate, and bands over their bins.
 * A "frame" is one sample, and a "row" is one window's line in a spectrogram. */
#ifndef CORE_SUPPRESS_FRAMING_H
#define CORE_SUPPRESS_FRAMING_H

#include "core/signal/stft.h"

enum {
    HOPS_PER_WINDOW = 4,
    MODEL_BINS = 257, /* the models end at 8 kHz; the bins above follow their top bands */
    MODEL_WINDOW = 2 * (MODEL_BINS - 1),
};

struct framing {
    int rate_hz;
    size_t hop, window; /* in frames; the hop is a multiple of 4 and at most 8 ms */
    size_t bins, model_bins;
};

/* For a rate within core/limits.h. */
struct framing framing_for(int rate_hz);

/* A Hann transform with the framing's overlap. */
struct stft *framing_stft(size_t window_frames, struct error *err);

/* The row whose window is centred nearest to a frame, which must be at least half a window from the start. */
size_t framing_row(const struct framing *framing, size_t frame);

/* Triangular bands that overlap by half: single bins at first, then of constant relative width. */
struct bands {
    size_t count, bins;
    size_t centre[MODEL_BINS];
    float width[MODEL_BINS]; /* the sum of a band's weights */
    float upper[MODEL_BINS]; /* of a bin: its weight in the band above it */
};

/* A band centred on bin k is about k / quality bins from the next. bins is 2 to MODEL_BINS. */
void bands_init(struct bands *bands, size_t bins, size_t quality);

/* Each band's weighted mean. */
void bands_pool(const struct bands *bands, const float *per_bin, float *per_band);

/* Interpolates between the bands' centres. */
void bands_spread(const struct bands *bands, const float *per_band, float *per_bin);

#endif
