/* Finds and judges onsets causally. Each is judged twice: early, in time for its first rows, and again once more of it
 * has been heard. Only lookout_create allocates. */
#ifndef CORE_SUPPRESS_DETECT_LOOKOUT_H
#define CORE_SUPPRESS_DETECT_LOOKOUT_H

#include "core/suppress/estimate/examples.h"

enum { LOOKOUT_HOPS = 12 }; /* of samples: a window before the oldest onset that is judged, and all after it */

struct sighting {
    size_t frame; /* among the samples that were given */
    float log_odds;
    size_t kind;
    bool early;
};

struct lookout;

/* Borrows the examples, which may be NULL. */
struct lookout *lookout_create(int rate_hz, struct examples *examples, struct error *err);
void lookout_destroy(struct lookout *lookout);

/* Takes the last LOOKOUT_HOPS, of which the last hop is new, and the stationary noise's power per bin.
 * Returns how many sightings it has filled in, oldest first. */
size_t lookout_watch(struct lookout *lookout, const float *samples, const float *noise, struct sighting sightings[2]);

#endif
