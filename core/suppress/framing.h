/* How the suppressor cuts sound up: into windows of 32 ms, 8 ms apart, at any rate, and each of those into bands.
 * A "frame" is one sample, and a "row" is one window's line in a spectrogram. */
#ifndef CORE_SUPPRESS_FRAMING_H
#define CORE_SUPPRESS_FRAMING_H

#include "core/signal/stft.h"

#include <math.h>
#include <string.h>

enum {
    HOPS_PER_WINDOW = 4,
    ROWS_AHEAD = 2,  /* a row is judged once so many more have been heard */
    BAND_BINS = 257, /* up to 8 kHz, 31.25 Hz apart. Whatever the rate, the network hears these */
    LOWEST_BIN = 2,  /* that counts; those under it would bring in any constant offset */
    BANDS = 64,
    MODEL_WINDOW = 2 * (BAND_BINS - 1), /* in frames of the sound that those bins make up */
    MODEL_HOP = MODEL_WINDOW / HOPS_PER_WINDOW,
};

/* A power far under any recording's noise, which keeps ratios finite in digital silence. */
#define LEAST_POWER 1e-15F

struct framing {
    int rate_hz;
    size_t hop, window;      /* in frames; the hop is at most 8 ms */
    size_t bins, model_bins; /* all, and those that the bands cover */
};

/* For a rate within core/limits.h. */
struct framing framing_for(int rate_hz);

/* A Hann transform with the framing's overlap. */
struct stft *framing_stft(struct pool *pool, size_t window_frames);

/* Triangles that overlap by half, from 62 Hz to 8 kHz: single bins up to 700 Hz, and about a semitone apart above. */
struct bands {
    size_t centre[BANDS];
    float width[BANDS];     /* the sum of a band's weights */
    float upper[BAND_BINS]; /* of a bin: its weight in the band above it */
};

void bands_init(struct bands *bands);

/* Both take so many values for each bin or band, side by side. The first gives each band's weighted means, and the
 * second interpolates between the bands' centres. */
enum { BAND_LANES = 8 };
void bands_pool(const struct bands *bands, float (*per_bin)[BAND_LANES], float (*per_band)[BAND_LANES]);
void bands_spread(const struct bands *bands, float (*per_band)[BAND_LANES], float (*per_bin)[BAND_LANES]);

static inline float squared_magnitude(float complex bin)
{
    return crealf(bin) * crealf(bin) + cimagf(bin) * cimagf(bin);
}

/* The fourth root of a power: near to what is heard, so that a loud band does not rule a comparison. */
static inline float loudness_of(float power)
{
    return sqrtf(sqrtf(power));
}

/* Drops the first values, and leaves zeros at the end. */
static inline void slide(float *values, size_t count, size_t by)
{
    memmove(values, values + by, (count - by) * sizeof *values);
    memset(values + count - by, 0, by * sizeof *values);
}

/* a b, without the care for infinities that keeps C's own product from vectorising. */
static inline float complex times(float complex a, float complex b)
{
    return crealf(a) * crealf(b) - cimagf(a) * cimagf(b) + (cimagf(a) * crealf(b) + crealf(a) * cimagf(b)) * I;
}

#endif
