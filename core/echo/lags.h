/* From sound to the delays of its echoes.
 *
 * Two views of a sound are added. The cepstrum suits steady sound. In speech, the onsets hold mostly direct sound, so
 * their correlation with what follows shows the echoes. Neither depends on the sound's level or colour.
 * Use a listener from one thread at a time; only echo_listener_new allocates. All sound is at CUE_RATE_HZ. */
#ifndef CORE_ECHO_LAGS_H
#define CORE_ECHO_LAGS_H

#include "core/cue.h"

#include <complex.h>

enum {
    ECHO_WINDOW_FRAMES = 2048,
    ECHO_BINS = ECHO_WINDOW_FRAMES / 2 + 1,
    ECHO_BANDS = 31, /* in which the level is followed */
    ECHO_LAGS_PER_FRAME = 4,
    ECHO_FIRST_LAG = 24 * ECHO_LAGS_PER_FRAME, /* half a metre: anything shorter is the source's own colour */
    ECHO_LAGS = 896 * ECHO_LAGS_PER_FRAME,     /* 19 m */
};

/* Lengths are times of flight, at 343 m/s. */
#define ECHO_LAGS_PER_M (CUE_RATE_HZ * ECHO_LAGS_PER_FRAME / 343.F)

struct lags {
    float height[ECHO_LAGS]; /* of each delay, in standard deviations; 0 before ECHO_FIRST_LAG and at the last lag */
    float clarity;           /* the heights to expect, over those of a long sound: at most 1 */
    bool steady;
};

/* Any amount of sound. Start from {0}. */
struct echo_sum {
    float power[ECHO_BINS];         /* each window's, over its own envelope */
    float complex cross[ECHO_BINS]; /* of the sound with its onsets */
    float windows;
    float roots[ECHO_BANDS], inverses[ECHO_BANDS]; /* as levels_are_steady takes them */
};

void echo_sum_add(struct echo_sum *sum, const struct echo_sum *more);

struct echo_listener;

/* A listener for steady sound alone skips the onsets, which are most of the work. Ask pool_ok before using it. */
struct echo_listener *echo_listener_new(struct pool *pool, bool steady);

/* Gets ready for another sound. */
void echo_listener_restart(struct echo_listener *listener);

/* Adds to sum each window that these samples complete. */
void echo_listener_feed(struct echo_listener *listener, const float *samples, size_t frames, struct echo_sum *sum);

/* False if the sum holds no sound, or none that single precision can express. */
bool echo_listener_lags(struct echo_listener *listener, const struct echo_sum *sum, double bandwidth_hz,
                        struct lags *lags);

#endif
