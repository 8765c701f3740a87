/* The optimally modified log-spectral amplitude gain (OM-LSA; Cohen and Berdugo, 2001), against the sum of a
 * stationary and a transient spectrum (the NL paper, eq. 28). */
#ifndef CORE_SUPPRESS_ESTIMATE_OMLSA_H
#define CORE_SUPPRESS_ESTIMATE_OMLSA_H

#include "core/memory.h"

struct omlsa {
    size_t bins;
    float *gain;
    float *last_speech; /* the power that the row before was left with */
    float *prior_snr, *smoothed_snr, *local_snr;
};

/* Powers per bin. */
struct omlsa_row {
    const float *observed, *stationary;
    const float *transient, *speech; /* from a model of the two; speech counts only where there is a transient */
};

/* The pool owns the arrays; ask pool_ok before use. */
struct omlsa omlsa_new(struct pool *pool, size_t bins);

/* Sets the next row's gains, each from 0 to 1. */
void omlsa_update(struct omlsa *omlsa, struct omlsa_row row);

/* Ephraim and Malah's gain, xi / (1 + xi) exp(E1(v) / 2) with v = gamma xi / (1 + xi), to within 2%. */
float lsa_gain(float prior_snr, float posterior_snr);

#endif
