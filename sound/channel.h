/* Finding the channels that carry sound. */
#ifndef SOUND_CHANNEL_H
#define SOUND_CHANNEL_H

#include "core/channel_layout.h"
#include "core/limits.h"
#include "core/sound.h"

/* Which channels have varied, and which have been copies, over several sounds of one device. Start from {0}. */
struct channel_census {
    int channels;
    uint64_t live;
    uint8_t twin[LIMIT_CHANNELS]; /* the first channel that has always had the same samples; perhaps itself */
};

/* Every sound must have the same number of channels. Does not allocate. */
void channel_census_add(struct channel_census *census, struct sound sound);

/* The live, distinct channels: neither constant nor a copy of an earlier one. Channel 0 if all are constant. A channel
 * that only hisses is kept, since it takes a calibration to tell that from a capsule in the shade. */
struct channel_layout channel_census_layout(const struct channel_census *census);

/* The same for a single sound. */
struct channel_layout channel_live_layout(struct sound sound);

/* Channels count from 0. This stands for the first one that is not dead. */
enum { CHANNEL_LIVE = -1 };

/* What has been heard on each channel. Start from {.channels = n}. */
struct channel_levels {
    int channels;
    double energy[LIMIT_CHANNELS]; /* about each block's mean, so that a constant offset counts for nothing */
};

void channel_levels_add(struct channel_levels *levels, const float *interleaved, size_t frames);

/* The set of channels that are not far quieter than the loudest, which is never empty; and the first of them. */
uint64_t channel_levels_live(const struct channel_levels *levels);
int channel_levels_first_live(const struct channel_levels *levels);

/* The same for a single sound. */
int channel_first_live(struct sound sound);

#endif
