/* The classical gain against steady noise: the optimally modified log-spectral amplitude (OM-LSA; Cohen and Berdugo,
 * 2001), with the noise found by minima-controlled recursive averaging (MCRA; Cohen and Berdugo, 2002). */
#ifndef CORE_SUPPRESS_OMLSA_H
#define CORE_SUPPRESS_OMLSA_H

#include "core/memory.h"

/* All arrays are per bin. */
struct omlsa {
    size_t bins, rows;
    float *gain;
    float *noise; /* its power, which is zero at first */
    float *local, *smoothed, *minimum, *next_minimum, *presence, *steady_rows;
    float *last_speech; /* the power that the row before was left with */
    float *prior_snr, *smoothed_snr;
};

/* The pool owns the arrays; ask pool_ok before use. */
struct omlsa omlsa_new(struct pool *pool, size_t bins);

/* Takes the next row's periodogram and sets its gains, each from 0 to 1. A muted row tells nothing of the noise. */
void omlsa_update(struct omlsa *omlsa, const float *power, bool muted);

/* Ephraim and Malah's gain, xi / (1 + xi) exp(E1(v) / 2) with v = gamma xi / (1 + xi), to within 2%. */
float lsa_gain(float prior_snr, float posterior_snr);

/* The mean of each bin and those within reach of it, with triangular weights. The two must not overlap. */
void smooth_over_bins(const float *values, size_t bins, size_t reach, float *smoothed);

#endif
