/* Telling when several channels have heard one transient. Start from {0}. */
#ifndef SUPPRESS_COINCIDENCE_H
#define SUPPRESS_COINCIDENCE_H

#include <stdbool.h>
#include <stdint.h>

enum { COINCIDENCE_SLOTS = 4096 }; /* of 10 ms: more than a block, whose channels are heard one after another */

struct coincidences {
    struct onset_slot {
        uint64_t number;
        uint64_t channels; /* a bit for each that has heard the transient that started here */
    } ring[COINCIDENCE_SLOTS];
};

/* Notes an event, and returns whether it is a new transient: no other channel has had one within about 30 ms. */
bool coincidences_is_new(struct coincidences *heard, int channel, double time_s);

#endif
