/* Calibration by a person who talks: first from four named directions, which become the pivots, and then while walking
 * round the microphone. Each second with speech is stored at once; those of the walk are clouds without a label. */
#ifndef ACQUIRE_WALK_WALK_H
#define ACQUIRE_WALK_WALK_H

#include "acquire/session.h"
#include "core/model/model.h"

/* Begins the session, and goes on from where its walk was left, until no direction is thin or the talker has long been
 * silent. The sweep stays unfinished, so that a walk which does not train can be added to. channels is a mask, or 0 for
 * those that are neither constant nor copies in the first second. With the model of an array to start from, which may
 * be NULL, one round is enough. */
bool walk_run(uint64_t channels, struct session *session, const struct model *array, struct error *err);

#endif
