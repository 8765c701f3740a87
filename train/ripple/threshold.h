/* The strength that an answer must have, from RIPPLE_FALSE_ALARM_RATE.
 *
 * A source's mirror image in the room shares some of its echoes. It gives a false alarm if it is over the threshold
 * and the source's own place does not beat it, because that place is uncalibrated, between coarse steps or off the
 * circle. How strong such images are, the trials show for this room and simulation for others. */
#ifndef TRAIN_RIPPLE_THRESHOLD_H
#define TRAIN_RIPPLE_THRESHOLD_H

#include "train/ripple/trials.h"

/* Sets the least strength and the usual fit of the trials' model. */
bool threshold_derive(struct pool *pool, const struct trials *trials, double bandwidth_hz, struct ripple_model *model,
                      struct error *err);

#endif
