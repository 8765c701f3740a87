/* Transients as events with a start and an end, found in their share of the rows. Nothing allocates. */
#ifndef CORE_SUPPRESS_DETECT_EVENTS_H
#define CORE_SUPPRESS_DETECT_EVENTS_H

#include "core/suppress/estimate/network.h"
#include "core/suppress/framing.h"

enum {
    PATTERN_SPANS = 3,
    PATTERN_SIZE = PATTERN_SPANS * BANDS,
    RISING_ROWS = 6, /* in which a peak is sought: four before it and one after */
};

struct event {
    size_t frame, frames; /* counted from the start of the first row's window */
    size_t peak_row;
    size_t kind;
    float share;                 /* of the loudness at its peak that is the transient's */
    float pattern[PATTERN_SIZE]; /* its loudness at the peak and in the 24 and 48 ms after, as a unit vector */
    float coordinates[2];        /* in the diffusion map of a block's events */
};

struct transient_row {
    float power[BANDS];
    float energy, share;
};

struct event_finder {
    struct framing framing;
    struct bands bands;
    size_t rows;                              /* heard so far */
    struct transient_row recent[RISING_ROWS]; /* the newest last */
    float loudest_energy;                     /* of the whole sound, lately */
    float peak_energy;
    struct event sounding, ended; /* of no length if there is none */
};

void event_finder_init(struct event_finder *finder, int rate_hz);

/* Takes the next row. Returns the event that has ended, if any, until the next call. One ends when it has fallen by
 * 30 dB or into the other sound, or when the next starts. */
struct event *event_finder_hear(struct event_finder *finder, const float *power, const struct shares *shares);

/* Ends the event that is sounding and returns it, or NULL. */
struct event *event_finder_finish(struct event_finder *finder);

#endif
