/* Predicting one band of an event's complex spectrogram as a mix of other events'. The model is Gaussian:
 *
 *     observed = sum_j c_j source_j + rest,    var(rest) = other + rho transient
 *
 * The complex weights c share the power (1 - rho) transient, and rho is the likeliest of a few values. Sources that
 * do not resemble the event give rho = 1, and no prediction. */
#ifndef CORE_SUPPRESS_ESTIMATE_PREDICT_H
#define CORE_SUPPRESS_ESTIMATE_PREDICT_H

#include "core/matrix.h"

enum { MOST_PREDICTORS = 8 };

struct predictor {
    struct matrix plain, whitened; /* the observed cells, then each source and i times it */
    float *other, *transient;
};

/* For at most so many rows times bins. The pool owns the arrays; ask pool_ok before use. */
struct predictor predictor_new(struct pool *pool, size_t most_cells);

/* other and transient are powers, rows x bins. spectra holds real and imaginary parts in turn: first the observed rows,
 * which are replaced by their prediction, and then as many for each source. */
void predict_band(struct predictor *predictor, struct matrix spectra, struct matrix other, struct matrix transient);

#endif
