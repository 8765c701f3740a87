/* Whether what the microphone gives is of any use: the conditions "mic" and "calibration". For the audio thread alone.
 */
#ifndef SERVE_FITNESS_H
#define SERVE_FITNESS_H

#include "serve/health.h"
#include "serve/reading.h"
#include "sound/pcm.h"

struct fitness {
    struct condition mic, calibration;
    bool is_recording;               /* which may be silent, and is not known by its card */
    double unchanged_s;              /* for so long no channel has changed its value */
    double heard_s, energy, samples; /* since the last reading */
    enum mic_state { MIC_UNREPORTED, MIC_FINE, MIC_OTHER, MIC_DEAD } mic_state;
    char complaint[ESTIMATE_MESSAGE_BYTES]; /* that the calibration's condition makes; "" for none */
    double uncomplaining_s;
};

void fitness_begin(struct fitness *fitness, bool is_recording, struct health *health);

/* Each block, as the microphone gave it. */
void fitness_hear(struct fitness *fitness, struct sound block);

/* Marks the reading of another microphone than the calibrated one, which is "" if not known, and turns that of a dead
 * one into no_mic. A reading without a model gets the level, so that the microphone can be checked before a sweep. */
void fitness_judge(struct fitness *fitness, const struct pcm_info *info, const char *calibrated,
                   struct reading *reading);

/* The microphone cannot be opened, or has gone. */
void fitness_lose_mic(struct fitness *fitness, const struct error *cause);

#endif
