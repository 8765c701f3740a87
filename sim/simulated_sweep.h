/* Recordings from the simulated rig, which must run at 16 kHz: sweeps of noise, as a 16-bit microphone would make them,
 * and scenes of talkers. */
#ifndef SIM_SIMULATED_SWEEP_H
#define SIM_SIMULATED_SWEEP_H

#include "core/progress.h"
#include "db/store.h"
#include "sim/simulated_rig.h"
#include "sim/talker.h"

enum { SIMULATED_SWEEP_RATE_HZ = 16000 };

struct simulated_plan {
    int step_deg, angles, passes; /* from 0 degrees */
    size_t frames;                /* of white noise in each take */
};

/* Stores a new sweep. */
bool simulated_sweep(struct simulated_rig *rig, struct store *store, struct simulated_plan plan,
                     const struct progress *progress, struct error *err);

/* Writes a new file, with a channel for each capsule. Nothing of the rig's earlier sounds is in it. */
bool simulated_scene_write(struct simulated_rig *rig, struct talker *talkers, size_t count, double seconds,
                           const char *path, struct error *err);

#endif
