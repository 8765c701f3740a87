/* What kind of sound one channel has. Only activity_create allocates. */
#ifndef LOCATE_ACTIVITY_H
#define LOCATE_ACTIVITY_H

#include "core/kind.h"
#include "core/signal/framer.h"

enum { ACTIVITY_HOPS = 256 }; /* 4 s are remembered one by one */

struct activity {
    struct framer framer;
    struct stft *stft;
    struct kind_classifier classifier;
    size_t hops, changed_hop;
    float power[ACTIVITY_HOPS], kinds[ACTIVITY_HOPS][SOURCE_KINDS]; /* rings; the second is 0 while nothing changes */
    double all_kinds[SOURCE_KINDS];
};

/* The pool owns its memory. */
bool activity_create(struct pool *pool, struct activity *activity, struct error *err);

/* This comes before the first sound. */
void activity_restart(struct activity *activity);

/* Samples at CUE_RATE_HZ. */
void activity_hear(struct activity *activity, const float *samples, size_t frames);

/* The probability of each kind in the newest span, or in all the sound if that is INFINITY. Sound that does not change
 * is steady, and counts only if there is no other. Returns the likeliest. */
enum source_kind activity_kind(const struct activity *activity, double span_s, double probability[SOURCE_KINDS]);

/* Whether the newest span is so much quieter than a longer one that it is a pause in the same sound. */
bool activity_is_pause(const struct activity *activity, double span_s, double longer_s);

#endif
