/* A sweep: unattended, with every angle of a plan pass after pass, or by hand. */
#ifndef ACQUIRE_SWEEP_SWEEP_H
#define ACQUIRE_SWEEP_SWEEP_H

#include "acquire/sweep/plan.h"
#include "acquire/sweep/rig.h"

struct sweep_outcome {
    size_t missing_takes;
    size_t missing_angles; /* that have no take at all */
};

/* Records what the session's sweep lacks, and tells of each take. A new sweep takes a G-code table to stand at the
 * plan's first angle. Unless a halt was called or the table is lost, it is back there afterwards, also after a
 * failure. Takes that could not be made are listed and are no failure; they leave the sweep unfinished. */
bool sweep_run(struct rig *rig, struct session *session, const struct plan *plan, struct sweep_outcome *outcome,
               struct error *err);

/* Whether the disk that holds path, a file that need not exist, has room for so many seconds of takes. */
bool sweep_check_disk(const char *path, double seconds, double samples_per_s, double *free_mb, struct error *err);

/* Without a plan: someone carries the loudspeaker from place to place, and types the angle of a few. Records a cloud of
 * so many takes at each place, until the attendant answers "done". */
bool by_hand_run(struct rig *rig, struct session *session, size_t takes_per_place, struct error *err);

#endif
