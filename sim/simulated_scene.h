/* A recording of talkers in the simulated room. */
#ifndef SIM_SIMULATED_SCENE_H
#define SIM_SIMULATED_SCENE_H

#include "sim/talker.h"

/* Writes a new file, with a channel for each capsule. Nothing of the rig's earlier sounds is in it. */
bool simulated_scene_write(struct simulated_rig *rig, struct talker *talkers, size_t count, double seconds,
                           const char *path, struct error *err);

#endif
