/* Taking one channel out of several. */
#ifndef SOUND_CHANNEL_H
#define SOUND_CHANNEL_H

#include "core/limits.h"

#include <stddef.h>

/* Channels count from 0. This stands for the first one that is not dead. */
enum { CHANNEL_LIVE = -1 };

/* What has been heard on each channel. Start from {.channels = n}. */
struct channel_levels {
    int channels;
    double energy[LIMIT_CHANNELS]; /* about each block's mean, so that a constant offset counts for nothing */
};

void channel_levels_add(struct channel_levels *levels, const float *interleaved, size_t frames);

/* The first channel that is not far quieter than the loudest. */
int channel_levels_first_live(const struct channel_levels *levels);

void channel_extract(const float *interleaved, size_t frames, int channels, int channel, float *mono);

#endif
