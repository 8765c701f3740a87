/* Follows a source through a stream of sound. It gathers evidence while the source stays put, lets go when it moves,
 * and gives an azimuth only if the last third of a second bears it out.
 * Use a tracker from one thread at a time; only create allocates. */
#ifndef LOCATE_TRACKER_H
#define LOCATE_TRACKER_H

#include "core/ripple/model.h"
#include "locate/estimate.h"

enum { TRACKER_RATE_HZ = SPECTRUM_RATE_HZ };

struct tracker;

/* Borrows the model. source_rate_hz is the rate before resampling, which says what band the sound has. */
struct tracker *tracker_create(const struct model *model, double source_rate_hz, struct error *err);
void tracker_destroy(struct tracker *tracker);

/* Takes one channel at TRACKER_RATE_HZ. */
void tracker_feed(struct tracker *tracker, const float *samples, size_t frames);

/* Where the source is now. */
struct estimate tracker_estimate(struct tracker *tracker);

/* For a gap in the stream. */
void tracker_forget(struct tracker *tracker);

/* The last estimate's evidence in count equal sectors, about 0, 360 / count... degrees in the labels' frame, as shares
 * of the most. */
void tracker_likelihood(const struct tracker *tracker, float *shares, size_t count);

#endif
