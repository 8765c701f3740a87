/* A source for trying the service without a rig: the simulated room in real time, with two talkers who walk about. */
#ifndef SERVE_WANDERER_H
#define SERVE_WANDERER_H

#include "serve/source.h"
#include "sim/talker.h"

struct wanderer {
    struct source source;
    struct simulated_rig_config config;
    struct pcm_info info;
    struct simulated_rig *rig;
    struct talker talkers[2];
    double started_s, heard_s;
};

/* Opens nothing yet. */
struct wanderer wanderer_in(const struct simulated_rig_config *config);

#endif
