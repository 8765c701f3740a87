/* A source for trying the service without a rig: a loudspeaker that wanders about the simulated room in real time.
 * It rests, turns, falls silent and starts again somewhere else, over and over. */
#ifndef SERVE_WANDERER_H
#define SERVE_WANDERER_H

#include "serve/source.h"
#include "sim/simulated_rig.h"

struct wanderer {
    struct source source;
    struct simulated_rig_config config;
    struct pcm_info info;
    struct simulated_rig *rig;
    double started_s, heard_s;
};

/* Opens nothing yet. It goes all round the circle. */
struct wanderer wanderer_in(const struct simulated_rig_config *config);

#endif
