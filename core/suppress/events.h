/* Transients as events with a start and an end, found in their share of the rows, and numbers for their kinds that hold
 * through a whole recording. Nothing allocates. */
#ifndef CORE_SUPPRESS_EVENTS_H
#define CORE_SUPPRESS_EVENTS_H

#include "core/suppress/framing.h"

enum {
    PATTERN_SPANS = 3,
    PATTERN_SIZE = PATTERN_SPANS * BANDS,
    RISING_ROWS = 6, /* in which a peak is sought: four before it and one after */
    CATALOGUE_SIZE = 32,
    MOST_CLUSTERS = 6, /* among the events that are numbered together */
};

struct event {
    size_t frame, frames; /* the finder counts from the start of its first row's window */
    size_t peak_row;
    size_t kind;
    float share;                 /* of the loudness at its peak that is the transient's */
    float pattern[PATTERN_SIZE]; /* its loudness at the peak and in the 24 and 48 ms after, as a unit vector */
    float coordinates[2];        /* in the diffusion map of a block's events */
};

struct transient_row {
    float power[BANDS];
    float energy, share;
    bool plain; /* it is mostly a transient's, and not faint */
};

struct event_finder {
    struct framing framing;
    struct bands bands;
    size_t rows;                              /* heard so far */
    struct transient_row recent[RISING_ROWS]; /* the newest last */
    float peak_energy;
    struct event sounding, ended; /* of no length if there is none */
};

void event_finder_init(struct event_finder *finder, int rate_hz);

/* Takes the next row's power per band, the transient's share of that, and the sound's level. Returns the event that has
 * ended, if any, until the next call. One ends when it has fallen by 30 dB or into the other sound, or when the next
 * starts. */
struct event *event_finder_hear(struct event_finder *finder, const float power[BANDS], const float share[BANDS],
                                float level);

/* Ends the event that is sounding and returns it, or NULL. */
struct event *event_finder_finish(struct event_finder *finder);

/* Start from {0}. */
struct catalogue {
    size_t count;
    float patterns[CATALOGUE_SIZE][PATTERN_SIZE]; /* each kind's mean, when it was first met */
    bool closed;                                  /* no kind is added, and the nearest will do */
};

/* Replaces the events' kinds, which count from 0, by the numbers of the known ones that they resemble, or by new
 * numbers. Once the catalogue is full, the nearest will do. */
void catalogue_number(struct catalogue *catalogue, struct event *events, size_t count);

#endif
