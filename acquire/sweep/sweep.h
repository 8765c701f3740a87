/* A sweep: unattended, with every angle of a plan pass after pass, or by hand. */
#ifndef ACQUIRE_SWEEP_SWEEP_H
#define ACQUIRE_SWEEP_SWEEP_H

#include "acquire/sweep/plan.h"
#include "acquire/sweep/rig.h"

/* Begins the session, records what its sweep lacks, and tells of each take. A new sweep takes a G-code table to stand
 * at the plan's first angle. Unless a halt was called or the table is lost, it is back there afterwards, also after a
 * failure. Takes that could not be made are listed, and leave the sweep unfinished; it fails if an angle has none.
 *
 * With a plan that has no angles, someone carries the loudspeaker from place to place, and types the angle of a few.
 * Each place gets a take for each pass, until the attendant answers "done". */
bool sweep_run(const struct rig_config *config, struct session *session, const struct plan *plan, struct error *err);

/* Whether the disk that holds path, a file that need not exist, has room for so many seconds of takes. */
bool sweep_check_disk(const char *path, double seconds, double samples_per_s, double *free_mb, struct error *err);

#endif
