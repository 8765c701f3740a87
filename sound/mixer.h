/* A sound card's mixer, as far as it bears on what the microphone gives. */
#ifndef SOUND_MIXER_H
#define SOUND_MIXER_H

#include "core/error.h"

/* Automatic gain control would change the level within a take. Worst last. */
enum gain_control { GAIN_CONTROL_NONE, GAIN_CONTROL_OFF, GAIN_CONTROL_SWITCHED_OFF, GAIN_CONTROL_STUCK_ON };

struct mixer_state {
    enum gain_control gain_control;
    char settings[400]; /* such as "Mic 12 of 16, Auto Gain Control off" */
};

/* Switches automatic gain control off and reads the capture settings. A card without a mixer has an empty state. */
struct mixer_state mixer_prepare(const char *control_name);

#endif
