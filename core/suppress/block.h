/* The suppressor for a stretch of one channel that is there in full. */
#ifndef CORE_SUPPRESS_BLOCK_H
#define CORE_SUPPRESS_BLOCK_H

#include "core/suppress/examples.h"
#include "core/suppress/settings.h"

struct event_list {
    struct event *events; /* in order of time, with frames that count from the sound's start */
    size_t count;
};

/* Writes as many frames to cleaned as the sound has, which is one or more. examples may be NULL. The kinds are this
 * block's own. The pool owns the events and the memory of the work. */
bool block_suppress(struct pool *pool, struct sound sound, const struct examples *examples,
                    struct suppress_settings settings, float *cleaned, struct event_list *found, struct error *err);

#endif
