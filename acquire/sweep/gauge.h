/* Measurements of a stretch of noise at PROBE_RATE_HZ, from 200 to 7000 Hz: hum, rumble and offsets do not count.
 * A stretch is at least 0.1 s long. Use an object from one thread at a time; only create allocates. */
#ifndef ACQUIRE_SWEEP_GAUGE_H
#define ACQUIRE_SWEEP_GAUGE_H

#include "core/error.h"

#include <stddef.h>

enum { GAUGE_BINS = 435 };

struct gauge;

struct gauge *gauge_create(struct error *err);

/* White noise reads as its RMS level. */
double gauge_level_dbfs(struct gauge *gauge, const float *samples, size_t frames);

/* Whether no moment stands out from the mean spectrum, as a knock or a dropout would. */
bool gauge_is_steady(struct gauge *gauge, const float *samples, size_t frames);

/* The fine ripple of the log spectrum, scaled to length 1. It changes within a centimetre or two of the loudspeaker's
 * place, and not with the gain. */
struct gauge_ripple {
    float values[GAUGE_BINS];
};
struct gauge_ripple gauge_ripple(struct gauge *gauge, const float *samples, size_t frames);

/* The correlation of two ripples. */
double ripple_likeness(const struct gauge_ripple *a, const struct gauge_ripple *b);

void gauge_destroy(struct gauge *gauge);

#endif
