/* From sound to the two curves that tell its direction: the spectrum's fine ripple and its outline.
 *
 * Each window's power is divided by its own envelope before it is averaged, so the source's colour and level drop out
 * of the ripple. Use an analyser from one thread at a time; only analyser_new allocates. */
#ifndef CORE_RIPPLE_SPECTRUM_H
#define CORE_RIPPLE_SPECTRUM_H

#include "core/cue.h"
#include "core/signal/framer.h"
#include "core/signal/stft.h"

enum {
    SPECTRUM_WINDOW_FRAMES = 3072, /* 192 ms: most of a room's ringing, and still within the shortest recording */
    SPECTRUM_HOP_FRAMES = 768,
    SPECTRUM_BINS = SPECTRUM_WINDOW_FRAMES / 2 + 1,
    SPECTRUM_OVERSAMPLING = 4,
    SPECTRUM_OUTLINE_BINS = 12, /* the outline's resolution: 62.5 Hz */
};

/* Which moments count most in each bin. Speech is clearest where it is loud; a steady source under clatter, where the
 * sound is quiet. */
enum emphasis { EMPHASIS_LOUD, EMPHASIS_QUIET, EMPHASES };

/* Any number of windows. Start from {0}. */
struct spectrum_sum {
    float weighted[EMPHASES][SPECTRUM_BINS], weight[EMPHASES][SPECTRUM_BINS];
    double energy;
    size_t frames, windows;
};

void spectrum_sum_add(struct spectrum_sum *sum, const struct spectrum_sum *more);
double spectrum_sum_seconds(const struct spectrum_sum *sum);

/* The RMS level without DC, at least -200. */
double spectrum_sum_level_dbfs(const struct spectrum_sum *sum);

/* Whether the sound keeps its level in a band, so that the emphasis makes no difference there. */
bool spectrum_sum_is_steady(const struct spectrum_sum *sum, double low_hz, double top_hz);

/* The power in a band, in the moments that an emphasis favours. */
double spectrum_sum_power(const struct spectrum_sum *sum, enum emphasis emphasis, double low_hz, double top_hz);

struct spectrum {
    float ripple[SPECTRUM_BINS * SPECTRUM_OVERSAMPLING]; /* about 0, at every quarter of a bin */
    float outline[SPECTRUM_BINS];                        /* the natural logarithm of smoothed power */
    double seconds;
    bool steady; /* in all bands */
};

/* False if the sum holds no sound, or none that single precision can express. */
bool spectrum_from_sum(const struct spectrum_sum *sum, enum emphasis emphasis, struct spectrum *spectrum);

struct analyser {
    struct stft *stft;
    struct framer framer;
    double offset; /* the DC that is being taken out; NaN at first */
};

/* Ask pool_ok before using it. */
struct analyser analyser_new(struct pool *pool);

/* Comes before each sound. */
void analyser_restart(struct analyser *analyser);

/* Adds the next frames of a sound at CUE_RATE_HZ to sum, and each window that they complete. */
void analyser_feed(struct analyser *analyser, const float *samples, size_t frames, struct spectrum_sum *sum);

/* Adds the windows that overhang the sound's end. */
void analyser_finish(struct analyser *analyser, struct spectrum_sum *sum);

/* The three steps above, for a whole sound. */
void analyser_add_sound(struct analyser *analyser, const float *samples, size_t frames, struct spectrum_sum *sum);

#endif
