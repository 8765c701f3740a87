/* What a report on a run needs: the first half minute of the first live channel, before and after, and its events.
 * Start from {0}. Only portrait_begin allocates. */
#ifndef SUPPRESS_PORTRAIT_H
#define SUPPRESS_PORTRAIT_H

#include "core/memory.h"
#include "core/suppress/detect/events.h"
#include "sound/sound_file.h"

struct portrait_events {
    float *x, *y, *time_s, *share;
    size_t count;
};

struct portrait {
    struct sound_format format;
    float *before, *after; /* with half a window of silence at each end */
    size_t frames, capacity;
    struct portrait_events events[LIMIT_CHANNELS];
    struct channel_levels levels;
    int channel;      /* the one to show, by what has been heard so far */
    struct pool pool; /* for its owner to release */
};

bool portrait_begin(struct portrait *portrait, struct sound_format format, struct error *err);

/* The next frames, interleaved. */
void portrait_add_sound(struct portrait *portrait, const float *original, const float *cleaned, size_t frames);

/* All of a channel's events must come from one map. */
void portrait_add_event(struct portrait *portrait, int channel, const struct event *event);

#endif
