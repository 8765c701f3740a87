/* Sudden rises in the sound.
 * They are found in a spectrogram of "slices": windows of 8 ms, 2 ms apart. Only onset_meter_create allocates. */
#ifndef CORE_SUPPRESS_DETECT_ONSETS_H
#define CORE_SUPPRESS_DETECT_ONSETS_H

#include "core/matrix.h"
#include "core/suppress/framing.h"

enum {
    SLICES_PER_HOP = 4,
    SLICE_BANDS = 20,   /* at low rates the top ones stay empty */
    SLICES_BEFORE = 12, /* how far back an onset is compared: more than a pitch period */
    SLICES_APART = 3,   /* slices this far apart share little of their windows */
    SLICES_RISING = 2,  /* how far ahead onset_rise looks */
    ATTACK_SIZE = 2 * SLICE_BANDS,
    SHAPE_SIZE = 4 * SLICE_BANDS,
    PATTERN_SIZE = SHAPE_SIZE + 1,
};

struct onset {
    size_t frame;
    float evidence;              /* the log odds that it is a transient, by its own cues */
    float energy;                /* of the rise */
    float attack[ATTACK_SIZE];   /* the spectrum that it adds in its first 14 ms, as a unit vector */
    float pattern[PATTERN_SIZE]; /* its shape, the same over 60 ms, and then its level; not set in a stream */
};

/* The level of the sound while there is some, which pauses hardly lower: (sum p / sum sqrt p)^2. Start from {0}. */
struct active_level {
    double power, amplitude;
};

struct onset_meter {
    struct framing framing;
    struct bands bands;
    float weight[SLICE_BANDS]; /* these add up to 1 */
    float level;               /* power per bin */
    float floor[SLICE_BANDS];  /* a rise from under this counts from here */
    struct stft *slice_stft, *window_stft, *model_stft;
    float *power;
    struct pool pool;
};

struct onset_meter *onset_meter_create(int rate_hz, struct error *err);
void onset_meter_destroy(struct onset_meter *meter);

/* The power per band of one hop of samples, which also joins the level after that has been scaled by keep. */
void onset_slice(struct onset_meter *meter, const float *samples, float *slice, struct active_level *level,
                 double keep);

/* Sets what rises are measured against. noise is a power per bin of a whole window. */
void onset_calibrate(struct onset_meter *meter, struct active_level level, const float *noise);

/* Below, slice points into a spectrogram with rows of SLICE_BANDS. */

/* Each band's greatest or mean power over the slices first to last, counted from the given one. */
void slices_greatest(const float *slice, ptrdiff_t first, ptrdiff_t last, float *power);
void slices_mean(const float *slice, ptrdiff_t first, ptrdiff_t last, float *power);

/* Per band, the logarithm of the factor by which the rising slices exceed a reference; 0 if they do not. */
void onset_excess(const struct onset_meter *meter, const float *slice, const float *reference, float *excess);

/* By how much the bands exceed all of the recent past: the weighted mean of the logarithms of the ratios over 1. */
float onset_rise(const struct onset_meter *meter, const float *slice);

/* Whether *rise is large enough, and the largest from 16 ms before it to the given number of slices after it. */
bool onset_is_peak(const float *rise, size_t slices_after);

/* Views with a row per onset. */
struct matrix onset_attacks(struct onset *onsets, size_t count);
struct matrix onset_patterns(struct onset *onsets, size_t count);

/* 1 / (1 + e^-log_odds) */
float probability_of(float log_odds);

#endif
