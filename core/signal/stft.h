/* The short-time Fourier transform, a window at a time. Use an object from one thread at a time. */
#ifndef CORE_SIGNAL_STFT_H
#define CORE_SIGNAL_STFT_H

#include "core/memory.h"

#include <complex.h>
#include <stddef.h>

struct stft;

enum stft_taper { STFT_HANN, STFT_ROOT_HANN, STFT_RECTANGLE }; /* periodic */

struct stft_config {
    size_t window_frames; /* L: even, at least 4 */
    size_t hop_frames;    /* 1 to L; only the inverse depends on it */
    enum stft_taper taper;
};

/* The pool owns it; ask pool_ok before using it. No other call allocates. */
struct stft *stft_new(struct pool *pool, struct stft_config config);

/* L/2 + 1. Bin k lies at k / L of the sampling rate. */
size_t stft_bins(const struct stft *stft);

/* X[k] = sum_n w[n] x[n] exp(-2 pi i k n / L) of L samples. The bins are valid until the next call on the object. */
const float complex *stft_forward(struct stft *stft, const float *samples);

/* |X[k]|^2 / sum_n w[n]^2, so that white noise reads as its variance in every bin. */
void stft_power(struct stft *stft, const float *samples, float *power);

/* Adds a spectrum's L samples to sum, tapered so that the windows of an unchanged signal, a hop apart, add up to it. */
void stft_add_inverse(struct stft *stft, const float complex *spectrum, float *sum);

#endif
