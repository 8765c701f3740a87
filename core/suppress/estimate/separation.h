/* A stretch of sound that is there in full, shared out by the network with both its past and its future in view. */
#ifndef CORE_SUPPRESS_ESTIMATE_SEPARATION_H
#define CORE_SUPPRESS_ESTIMATE_SEPARATION_H

#include "core/matrix.h"
#include "core/sound.h"
#include "core/suppress/detect/events.h"

/* The sound gets a margin at each end, so that any event can be looked at this many hops either way. */
enum { MARGIN_HOPS = 36 };

enum margin {
    MARGIN_STILL,    /* a sound at the very start begins there */
    MARGIN_MIRRORED, /* it was going on before */
};

struct separated_sound {
    struct framing framing;
    float *samples; /* with the margins, from which all frames and rows count */
    size_t frames, margin_frames, rows;
    struct matrix power;   /* per row and band */
    struct shares *shares; /* per row */
    struct event *events;  /* in order of time; none starts in a margin */
    size_t event_count;
};

/* Copies one channel of one or more frames. The pool owns the arrays. */
bool separation_start(struct pool *pool, struct sound sound, enum margin kind, struct separated_sound *separation,
                      struct error *err);

/* Sets the powers and the shares from the samples as they are now. */
bool separation_estimate(struct separated_sound *separation, const struct dictionary *dictionary, struct error *err);

/* See consonants.h. */
void separation_spare_consonants(struct separated_sound *separation);

/* Sets the events from the powers and the shares. */
void separation_find_events(struct separated_sound *separation);

/* A view with a row per event. */
struct matrix separation_patterns(const struct separated_sound *separation);

#endif
