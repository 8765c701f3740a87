/* Linear prediction, for whitening (the NL paper, eqs. 9 and 11). */
#ifndef CORE_SIGNAL_LPC_H
#define CORE_SIGNAL_LPC_H

#include <stddef.h>

enum { LPC_MOST_ORDER = 50 };

/* The error filter 1 - a of order + 1 taps, by Levinson and Durbin's recursion, from the autocorrelation at lags 0 to
 * order. If that is singular, the order is cut short. */
void lpc_error_filter(const float *autocorrelation, size_t order, float *taps);

/* Eq. 11: whitened[n] = sum_l taps[l] samples[n - l]. samples[-order] must exist. */
void lpc_whiten(const float *taps, size_t order, const float *samples, size_t frames, float *whitened);

#endif
