/* A sweep without a plan: someone carries the loudspeaker from place to place, and types the angle of a few. */
#ifndef ACQUIRE_SWEEP_BY_HAND_H
#define ACQUIRE_SWEEP_BY_HAND_H

#include "acquire/sweep/rig.h"

/* Records a cloud of so many takes at each place, until the attendant answers "done". */
bool by_hand_run(struct rig *rig, struct session *session, size_t takes_per_place, struct error *err);

#endif
