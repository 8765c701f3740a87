/* Someone or something that sounds in the simulated room, and stands or walks there. */
#ifndef SIM_TALKER_H
#define SIM_TALKER_H

#include "sim/simulated_rig.h"
#include "sim/voice.h"

enum talker_sound { TALKER_VOICE, TALKER_NOISE, TALKER_RECORDING };

/* All but the last two members may be changed between steps. */
struct talker {
    struct spot spot;
    double turn_deg_s, recede_m_s; /* how fast the azimuth and the distance grow */
    double gain;                   /* 1 is as loud as the rig's noise; 0 is silent */
    enum talker_sound sound;
    const float *recording; /* borrowed, at the rig's rate, played as it is and looped */
    size_t recording_frames;
    size_t played_frames;
    struct voice voice;
};

/* One who stands there and talks. The seed draws the voice, or the noise. */
struct talker talker_at(struct spot spot, uint64_t seed, double rate_hz);

/* Moves the talkers on and plays their sound, as the rig's sources from 1 on. The limits of simulated_rig_play hold. */
void talkers_play(struct talker *talkers, size_t count, struct simulated_rig *rig, size_t frames);

/* What the microphone hears of the talkers alone, for any number of frames. They move in steps of 40 ms. */
void talkers_stream(struct talker *talkers, size_t count, struct simulated_rig *rig, float *heard, size_t frames);

#endif
