/* The demo's trials: fresh recordings from the simulated room, located and printed beside the truth. */
#ifndef CLI_DEMO_TRIALS_H
#define CLI_DEMO_TRIALS_H

#include "core/model/model.h"
#include "core/sound.h"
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

enum { DEMO_VOICES = 2 };

/* Leaves both.wav in the folder, and the separated voices under it. A saying is mono at the rig's rate, and its level
 * is changed; if it has no samples, that talker babbles. */
bool demo_voices_run(const struct sound sayings[DEMO_VOICES], const struct simulated_rig_config *config,
                     const struct model *model, const char *folder, struct error *err);

#endif
