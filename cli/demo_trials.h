/* The demo's trials: fresh recordings from the simulated room, located and printed beside the truth. */
#ifndef CLI_DEMO_TRIALS_H
#define CLI_DEMO_TRIALS_H

#include "core/model/model.h"
#include "sim/simulated_rig.h"

struct demo_trials {
    const char *title;
    const char *file_prefix;
    size_t recordings, talkers; /* in each; with none, the rig's loudspeaker plays noise from between the angles */
    double seconds;
};

/* Leaves the recordings in the folder. */
bool demo_trials_run(const struct demo_trials *trials, const struct simulated_rig_config *config,
                     const struct model *model, const char *folder, struct error *err);

#endif
