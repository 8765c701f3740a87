/* Which of a sound's channels are the ones that a model was calibrated with. */
#ifndef LOCATE_CHANNEL_PICKER_H
#define LOCATE_CHANNEL_PICKER_H

#include "sound/channel.h"

struct channel_picker {
    int channels;  /* that it gives: 1, or as many as the calibration has */
    uint64_t kept; /* of the sound's own; 0 for the first that has not been dead so far */
    struct channel_levels levels;
};

/* Fails if the sound has several channels, and they cannot be the calibration's. The caller names the sound. */
bool channel_picker_start(struct channel_picker *picker, struct channel_layout calibrated, struct channel_layout heard,
                          struct error *err);

/* The next block's picked channels, written to room, which may be block.samples. Does not allocate. */
struct sound channel_picker_pick(struct channel_picker *picker, struct sound block, float *room);

#endif
