/* Finding the arm by ear when a sweep is resumed.
 *
 * A G-code controller forgets its place when its port is opened, and the arm may have been stopped anywhere or turned
 * by hand. The sweep's own takes are the only witnesses, and they also tell whether the room is still the same. */
#ifndef ACQUIRE_SWEEP_HOMING_H
#define ACQUIRE_SWEEP_HOMING_H

#include "acquire/sweep/plan.h"
#include "acquire/sweep/rig.h"

/* On success the table's angles are those of the stored takes. A G-code table is sought within 3 degrees of the first
 * take and of the way from the last to the next; if it is not found it is left where it was. A program's table is sent
 * to the last take's angle and checked there. A hand's placing is too coarse to check. */
bool homing_find_arm(struct rig *rig, const struct session *session, const struct plan *plan, struct error *err);

#endif
