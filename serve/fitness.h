/* Whether what the microphone gives is of any use: the conditions "mic" and "calibration". For the audio thread alone;
 * only fitness_begin allocates. */
#ifndef SERVE_FITNESS_H
#define SERVE_FITNESS_H

#include "serve/health.h"
#include "serve/loaded_model.h"
#include "serve/reading.h"
#include "sound/pcm.h"

struct fitness {
    struct condition *mic, *calibration;
    double unchanged_s; /* for so long no channel has changed its value */
    enum mic_state { MIC_UNREPORTED, MIC_FINE, MIC_OTHER, MIC_DEAD } mic_state;
    char complaint[ESTIMATE_MESSAGE_BYTES]; /* that the calibration's condition makes; "" for none */
    double uncomplaining_s;
};

bool fitness_begin(struct fitness *fitness, struct health *health, struct error *err);

/* Judges a block as it was heard, and the reading made of it by the model, which may be NULL. Marks the reading of
 * another microphone than the calibrated one, and turns that of a dead one into no_mic. */
void fitness_judge(struct fitness *fitness, const struct pcm_info *info, struct sound block,
                   const struct loaded_model *model, struct reading *reading);

/* The microphone cannot be opened, or has gone. */
void fitness_lose_mic(struct fitness *fitness, const struct error *cause);

#endif
