/* Someone or something that sounds in the simulated room, and stands or walks there. */
#ifndef SIM_TALKER_H
#define SIM_TALKER_H

#include "core/random.h"
#include "sim/simulated_rig.h"

#include <stdbool.h>

enum { VOICE_FORMANTS = 5 };

/* Babble that has the pitch, formants, consonants and pauses of speech, from a cascade of resonators (Klatt 1980). It
 * lets the demonstration have talkers without a recording. Figures of accuracy come from real speech. */
struct voice {
    struct random random;
    double rate_hz, usual_pitch_hz;
    int syllables_left;                            /* in the phrase */
    double at_s, consonant_s, vowel_s, syllable_s; /* the time into the syllable, and when its parts end */
    double pitch_hz, glide_hz_s, phase, loudness;  /* of the syllable; the phase is in periods */
    bool plosive;                                  /* or else the consonant is a hiss */
    double feedback[VOICE_FORMANTS][2], state[VOICE_FORMANTS][2];
    double last_noise, last_sample;
};

/* Odd seeds have low voices and even ones high voices. The rate is at least 16 kHz. */
struct voice voice_draw(uint64_t seed, double rate_hz);

/* The next samples. Their standard deviation is about 1, and no pause is longer than half a second. */
void voice_speak(struct voice *voice, float *samples, size_t frames);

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
