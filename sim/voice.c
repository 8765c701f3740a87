#include "sim/voice.h"

#include "core/memory.h"

#include <math.h>

/* The first three formants of men's vowels (Peterson and Barney 1952); the two above them hardly move. */
static const double VOWELS_HZ[][VOICE_FORMANTS] = {{270, 2290, 3010, 3700, 4800}, {530, 1840, 2480, 3500, 4600},
                                                   {660, 1720, 2410, 3500, 4600}, {730, 1090, 2440, 3400, 4500},
                                                   {570, 840, 2410, 3300, 4400},  {300, 870, 2240, 3300, 4400}};
static const double BANDWIDTHS_HZ[VOICE_FORMANTS] = {90, 110, 170, 250, 300};
static const double ATTACK_S = 0.012, BURST_S = 0.01;
static const double BREATH = 0.01, CONSONANT_LEVEL = 0.3, VOWEL_LEVEL = 9;

struct voice voice_draw(uint64_t seed, double rate_hz)
{
    struct voice voice = {.random = {seed}, .rate_hz = rate_hz};
    voice.usual_pitch_hz = (seed % 2 ? 115 : 200) * random_uniform(&voice.random, 0.9, 1.1);
    return voice;
}

static void shape_vowel(struct voice *voice)
{
    const double *vowel_hz = VOWELS_HZ[random_bits(&voice->random) % COUNT_OF(VOWELS_HZ)];
    const double shorter_tract = pow(voice->usual_pitch_hz / 115, 0.3);
    for (size_t i = 0; i < VOICE_FORMANTS; i++) {
        const double formant_hz = vowel_hz[i] * shorter_tract * random_uniform(&voice->random, 0.95, 1.05);
        const double radius = exp(-M_PI * BANDWIDTHS_HZ[i] / voice->rate_hz);
        voice->feedback[i][0] = 2 * radius * cos(2 * M_PI * formant_hz / voice->rate_hz);
        voice->feedback[i][1] = -radius * radius;
    }
}

static void begin_syllable(struct voice *voice)
{
    struct random *random = &voice->random;
    if (!voice->syllables_left)
        voice->syllables_left = (int)random_uniform(random, 5, 12);
    const bool last = --voice->syllables_left == 0;
    voice->at_s = 0;
    voice->plosive = random_bits(random) % 2;
    voice->consonant_s = random_uniform(random, 0.03, 0.08);
    voice->vowel_s = voice->consonant_s + random_uniform(random, 0.08, 0.2);
    voice->syllable_s =
        voice->vowel_s + (last ? random_uniform(random, 0.25, 0.5) : random_uniform(random, 0.01, 0.07));
    voice->pitch_hz = voice->usual_pitch_hz * random_uniform(random, 0.85, 1.2);
    voice->glide_hz_s = voice->usual_pitch_hz * random_uniform(random, -1.2, 0.8);
    voice->loudness = random_uniform(random, 0.6, 1.4);
    shape_vowel(voice);
}

static double consonant(struct voice *voice, double noise)
{
    const double hiss = noise - voice->last_noise;
    voice->last_noise = noise;
    return voice->plosive ? 4 * noise * exp(-voice->at_s / BURST_S)
                          : hiss * sin(M_PI * voice->at_s / voice->consonant_s);
}

/* A sawtooth falls by 6 dB an octave, as the sound of the vocal folds does once it has left the lips. */
static double glottis(struct voice *voice, double noise)
{
    const double into_s = voice->at_s - voice->consonant_s, length_s = voice->vowel_s - voice->consonant_s;
    voice->phase = fmod(voice->phase + (voice->pitch_hz + voice->glide_hz_s * into_s) / voice->rate_hz, 1);
    return fmin(into_s / ATTACK_S, 1) * sqrt(1 - into_s / length_s) * (voice->phase - 0.5 + BREATH * noise);
}

/* Each resonator has a gain of 1 at 0 Hz. */
static double vocal_tract(struct voice *voice, double sample)
{
    for (size_t i = 0; i < VOICE_FORMANTS; i++) {
        const double *feedback = voice->feedback[i];
        double *state = voice->state[i];
        sample = (1 - feedback[0] - feedback[1]) * sample + feedback[0] * state[0] + feedback[1] * state[1];
        state[1] = state[0];
        state[0] = sample;
    }
    return sample;
}

void voice_speak(struct voice *voice, float *samples, size_t frames)
{
    for (size_t n = 0; n < frames; n++) {
        if (voice->at_s >= voice->syllable_s)
            begin_syllable(voice);
        const double noise = random_gaussian(&voice->random);
        const bool in_consonant = voice->at_s < voice->consonant_s;
        const double voiced =
            vocal_tract(voice, !in_consonant && voice->at_s < voice->vowel_s ? glottis(voice, noise) : 0);
        const double brightened = voiced - 0.8 * voice->last_sample; /* for the formants above the fifth */
        voice->last_sample = voiced;
        samples[n] = (float)(voice->loudness * (VOWEL_LEVEL * brightened +
                                                (in_consonant ? CONSONANT_LEVEL * consonant(voice, noise) : 0)));
        voice->at_s += 1 / voice->rate_hz;
    }
}
