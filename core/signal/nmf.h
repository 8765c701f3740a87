/* Two dictionaries that compete for a spectrogram of loudness. With all factors non-negative,
 *
 *     observed[r] ~ stationary[r] + sum_d g[d] speech_weights[r + d] speech_atoms
 *                                 + sum_l transient_weights[r - l] transient_atoms[l]
 *
 * Speech is any mix of its spectra, but changes no faster than the Gaussian g. A transient's atoms are short
 * spectrograms, and start only in rows that are open. The fit lowers the Kullback-Leibler divergence by
 * multiplicative steps (Lee and Seung, 2001; Smaragdis, 2007). Only fit_new allocates. */
#ifndef CORE_SIGNAL_NMF_H
#define CORE_SIGNAL_NMF_H

#include "core/matrix.h"

enum { SPEECH_ATOM_UNIT = 16 }; /* their number is a multiple of this, which keeps sums of weights in registers */

/* Row l count + k of spectra is atom k, l rows after its start. Each atom adds up to 1. */
struct atoms {
    size_t count, length;
    struct matrix spectra;
};

struct fit {
    struct matrix observed, stationary; /* borrowed */
    struct atoms transient_atoms;       /* borrowed */
    struct matrix speech_atoms;         /* a row each, adding up to 1; there may be none */
    float *openness;                    /* per row: the probability that a transient sounds; 0 closes the row */
    float doubt_penalty;                /* what a transient costs more than speech in a row that is barely open */
    struct matrix speech_weights, transient_weights;
    struct matrix speech, transient; /* the two models, as of the last fit_improve */

    struct matrix misfit, smoothed, speech_gradient, stacked, atom_gradient; /* scratch */
    float *kernel, *row_scale, *coverage, *visible;
    size_t reach;
};

/* The pool owns the arrays; ask pool_ok before use. All rows are closed, and the speech atoms are to be filled. */
struct fit fit_new(struct pool *pool, struct matrix observed, struct matrix stationary, struct atoms transient_atoms,
                   size_t speech_atoms, float speech_rows);

/* Opens a row, or opens it wider. A row that was closed starts with transients of the given total loudness. */
void fit_open(struct fit *fit, size_t row, float openness, float loudness);

/* Whether any transient can reach the row. */
bool fit_reaches(const struct fit *fit, size_t row);

enum fit_learning { LEARN_NOTHING, LEARN_SPEECH, LEARN_TRANSIENTS };

/* Improves the weights, and the chosen atoms, the given number of times, and then evaluates the models. */
void fit_improve(struct fit *fit, size_t steps, enum fit_learning learning);

/* Drops the first row and appends a closed one, whose speech goes on from the row before it. The new row of observed
 * and stationary is left to the caller. */
void fit_advance(struct fit *fit);

float row_total(struct matrix loudness, size_t row);

/* Scales each atom so that it adds up to 1. */
void atoms_normalise(struct atoms atoms);

#endif
