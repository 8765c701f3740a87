/* The first look at a stretch of sound that is there in full: its spectrogram, its noise and its onsets. */
#ifndef CORE_SUPPRESS_DETECT_SURVEY_H
#define CORE_SUPPRESS_DETECT_SURVEY_H

#include "core/sound.h"
#include "core/suppress/detect/onsets.h"
#include "core/suppress/estimate/enhancer.h"

/* The sound gets a margin at each end, so that any onset can be looked at this many hops either way. */
enum { MARGIN_HOPS = 36 };

enum margin { MARGIN_SILENT, MARGIN_MIRRORED };

struct survey {
    struct framing framing;
    float *samples; /* with the margins, from which all frames and rows count */
    size_t frames, margin_frames;
    struct matrix observed, stationary; /* loudness */
    struct onset *onsets;               /* in order of time; none lies in a margin */
    size_t onset_count;
};

/* The pool owns the results. */
bool survey_sound(struct pool *pool, struct enhancer *enhancer, struct sound sound, enum margin margin,
                  struct survey *survey, struct error *err);

/* Lets the enhancer hear the first seconds backwards, so that it knows the noise from the first row on. */
void survey_prime(const struct survey *survey, struct enhancer *enhancer);

#endif
