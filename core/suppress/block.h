/* The suppressor for a stretch of one channel that is there in full. */
#ifndef CORE_SUPPRESS_BLOCK_H
#define CORE_SUPPRESS_BLOCK_H

#include "core/suppress/detect/event.h"
#include "core/suppress/detect/indicator.h"
#include "core/suppress/method.h"

/* What became of an onset. */
struct finding {
    struct event event; /* of no length unless it was taken for a transient */
    float log_odds;
    float coordinates[2]; /* in the diffusion map of all onsets */
    const float *pattern; /* PATTERN_SIZE values */
};

struct findings {
    struct finding *list; /* in order of time */
    size_t count;
};

/* Writes as many frames to cleaned as the sound has, which is one or more. Blind if examples is NULL; the kinds are
 * then this block's own. The pool owns the findings and the memory of the work. */
bool block_suppress(struct pool *pool, struct sound sound, struct examples *examples, enum suppress_method method,
                    float *cleaned, struct findings *findings, struct error *err);

#endif
