/* Babble that has the pitch, formants, consonants and pauses of speech, from a cascade of resonators (Klatt 1980).
 * It lets the demonstration have talkers without a recording. Figures of accuracy come from real speech. */
#ifndef SIM_VOICE_H
#define SIM_VOICE_H

#include "core/random.h"

#include <stdbool.h>

enum { VOICE_FORMANTS = 5 };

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

#endif
