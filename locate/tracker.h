/* Follows sources through a stream of sound. It looks for them in the last fraction of a second, where they may be
 * moving, and in the last few seconds, where faint ones add up; it tells only of those that the former bears out.
 * Use a tracker from one thread at a time; only create allocates. */
#ifndef LOCATE_TRACKER_H
#define LOCATE_TRACKER_H

#include "core/model/model.h"
#include "locate/estimate.h"

struct tracker;

/* Borrows the model. */
struct tracker *tracker_create(const struct model *model, struct error *err);
void tracker_destroy(struct tracker *tracker);

/* Before a stream, and after a gap in it. The arguments are as for locator_restart. */
void tracker_restart(struct tracker *tracker, double source_rate_hz, int channels);

/* Interleaved frames at CUE_RATE_HZ. */
void tracker_feed(struct tracker *tracker, const float *samples, size_t frames);

/* Where the sources are now. Ask about ten times a second. */
struct estimate tracker_estimate(struct tracker *tracker, const struct frame *frame);

/* The last estimate's evidence about 0, 1... 359 degrees in the labels' frame, as shares of the most. */
const float *tracker_profile(const struct tracker *tracker);

/* Whether speech has long gone unlocated, as it does once the microphone or the furniture has been moved. */
bool tracker_is_lost(const struct tracker *tracker);

#endif
