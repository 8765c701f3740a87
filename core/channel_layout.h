/* Which channels of a device or a file a sound holds. Channels count from 0, and a set of them is a mask of bits. */
#ifndef CORE_CHANNEL_LAYOUT_H
#define CORE_CHANNEL_LAYOUT_H

#include "core/error.h"

#include <stdint.h>

struct channel_layout {
    int offered;   /* how many the device or the file has */
    uint64_t kept; /* the sound holds these, in rising order */
};

/* Every one of 1 to LIMIT_CHANNELS channels. */
struct channel_layout channel_layout_all(int channels);

/* The chosen ones. Fails if one of them is not offered; the caller puts the name of the file or device first. */
bool channel_layout_choose(int offered, uint64_t chosen, struct channel_layout *layout, struct error *err);

/* For a layout that was read from a file: it keeps at least one channel, and only such as are offered. */
bool channel_layout_is_valid(struct channel_layout layout);

/* How many are kept. */
int channel_layout_count(struct channel_layout layout);

/* The device's number for the sound's channel at index, which is below the count. */
int channel_layout_channel(struct channel_layout layout, int index);

/* Where some of the device's channels lie among the sound's own; and the layout of the sound's channels at such places.
 */
uint64_t channel_layout_places(struct channel_layout layout, uint64_t device_channels);
struct channel_layout channel_layout_part(struct channel_layout layout, uint64_t places);

/* Whether sounds of the two can be in one calibration: they are equal, or both hold a single channel. */
bool channel_layouts_agree(struct channel_layout a, struct channel_layout b);

/* As in "channels 1-4 of 6". Returns room. */
enum { CHANNEL_TEXT_BYTES = 160 };
const char *channel_layout_text(struct channel_layout layout, char room[CHANNEL_TEXT_BYTES]);

/* A set as people type it, such as "2" or "0,2-4". Writing returns room. */
bool channel_list_read(const char *text, uint64_t *channels);
const char *channel_list_text(uint64_t channels, char room[CHANNEL_TEXT_BYTES]);

#endif
