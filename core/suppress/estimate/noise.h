/* The spectrum of the stationary noise, by minima-controlled recursive averaging (MCRA; Cohen and Berdugo, 2002):
 * a bin is averaged while its smoothed power stays near its recent minimum. */
#ifndef CORE_SUPPRESS_ESTIMATE_NOISE_H
#define CORE_SUPPRESS_ESTIMATE_NOISE_H

#include "core/memory.h"

/* A power far under any recording's noise, which keeps ratios finite in digital silence. */
#define LEAST_POWER 1e-15F

enum noise_tuning {
    NOISE_MCRA,   /* as published */
    NOISE_STRICT, /* smoother, slower and quicker to suspect speech, so that less speech is taken for noise */
};

struct noise {
    enum noise_tuning tuning;
    size_t bins, rows;
    float *power; /* the estimate, which is zero at first */
    float *local, *local_power, *smoothed, *minimum, *next_minimum, *presence, *steady_rows;
};

/* The pool owns the arrays; ask pool_ok before use. */
struct noise noise_new(struct pool *pool, size_t bins, enum noise_tuning tuning);

/* Takes the next row's periodogram. Digital silence is passed over. */
void noise_update(struct noise *noise, const float *power);

/* The mean of each bin and those within reach of it, with triangular weights. The two must not overlap. */
void smooth_over_bins(const float *values, size_t bins, size_t reach, float *smoothed);

#endif
