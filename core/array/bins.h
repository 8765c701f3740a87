/* The channels and the frequencies that the array cue hears. */
#ifndef CORE_ARRAY_BINS_H
#define CORE_ARRAY_BINS_H

#include "core/cue.h"

#include <math.h>

enum {
    ARRAY_MOST_CHANNELS = 16,
    ARRAY_WINDOW_FRAMES = 256, /* 16 ms: short enough to catch an onset before most of its echoes */
    ARRAY_HOP_FRAMES = 64,
    ARRAY_FIRST_BIN = 4, /* 250 Hz */
    ARRAY_BINS = 120,    /* to 7.7 kHz */
};

#define ARRAY_BIN_HZ ((double)CUE_RATE_HZ / ARRAY_WINDOW_FRAMES)
#define ARRAY_HOP_S ((double)ARRAY_HOP_FRAMES / CUE_RATE_HZ)

/* How many of the bins lie under a frequency. */
static inline size_t array_bins_under(double hz)
{
    return (size_t)fmin(fmax(hz / ARRAY_BIN_HZ - ARRAY_FIRST_BIN, 0), ARRAY_BINS);
}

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

#endif
