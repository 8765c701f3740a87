/* The short spectra of several channels, a hop at a time, and how sharply each band has just risen. */
#ifndef CORE_ARRAY_SPECTRA_H
#define CORE_ARRAY_SPECTRA_H

#include "core/cue.h"

enum {
    ARRAY_MOST_CHANNELS = 16,
    ARRAY_WINDOW_FRAMES = 256, /* 16 ms: short enough to catch an onset before most of its echoes */
    ARRAY_HOP_FRAMES = 64,
    ARRAY_FIRST_BIN = 4, /* 250 Hz */
    ARRAY_BINS = 120,    /* to 7.7 kHz */
};

#define ARRAY_BIN_HZ ((double)CUE_RATE_HZ / ARRAY_WINDOW_FRAMES)
#define ARRAY_HOP_S ((double)ARRAY_HOP_FRAMES / CUE_RATE_HZ)

static inline double array_bin_hz(size_t bin)
{
    return (double)(bin + ARRAY_FIRST_BIN) * ARRAY_BIN_HZ;
}

/* How many of the bins lie under a frequency. */
size_t array_bins_under(double hz);

/* Which of a sound's interleaved channels are heard. */
struct channel_list {
    uint32_t stride; /* channels in the sound */
    uint32_t count;
    uint32_t index[ARRAY_MOST_CHANNELS];
};

/* A complex number for each channel and bin. The parts lie apart, so that loops over the bins vectorise. */
struct channel_spectra {
    float re[ARRAY_MOST_CHANNELS][ARRAY_BINS], im[ARRAY_MOST_CHANNELS][ARRAY_BINS];
};

struct hop {
    uint64_t number; /* from 0 since the restart */
    struct channel_spectra spectra;
    float power[ARRAY_BINS]; /* of all channels, averaged over three bins; always positive */
    float onset[ARRAY_BINS]; /* 0 to 1; near 1 where the power is so far above its recent past that the direct sound
                                must outweigh the room's */
};

struct spectra;

/* Makes every allocation. */
struct spectra *spectra_create(const struct channel_list *channels, struct error *err);
void spectra_restart(struct spectra *spectra);

/* Takes samples until a hop is complete, and moves samples and frames on. The hop is valid until the next call.
 * Returns NULL when the samples have run out. */
const struct hop *spectra_next(struct spectra *spectra, const float **samples, size_t *frames);

void spectra_destroy(struct spectra *spectra);

#endif
