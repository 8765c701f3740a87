/* A Hermitian matrix for each bin, such as the mean of x x' over the channels' spectra x, and its algebra.
 * Every function works on all bins at once, and none allocates. */
#ifndef CORE_ARRAY_CROSS_SPECTRA_H
#define CORE_ARRAY_CROSS_SPECTRA_H

#include "core/array/bins.h"

/* A view of channels^2 rows of ARRAY_BINS floats. For i >= j, row i channels + j is the real part of element (i, j);
 * for i > j, row j channels + i is its imaginary part. A lower triangular matrix is stored in the same way. */
struct cross_spectra {
    float *data;
    size_t channels;
};

static inline size_t cross_floats(size_t channels)
{
    return channels * channels * ARRAY_BINS;
}

/* Zeroed, and owned by the pool. */
static inline struct cross_spectra cross_new(struct pool *pool, size_t channels)
{
    return (struct cross_spectra){POOL_NEW(pool, float, cross_floats(channels)), channels};
}

static inline float *cross_re(struct cross_spectra cross, size_t i, size_t j)
{
    return cross.data + (i * cross.channels + j) * ARRAY_BINS;
}

static inline float *cross_im(struct cross_spectra cross, size_t i, size_t j)
{
    return cross_re(cross, j, i);
}

void cross_clear(struct cross_spectra cross);

/* The rows and columns of some channels, which rise. room may be cross.data. */
struct cross_spectra cross_select(struct cross_spectra cross, const uint32_t *channels, size_t count, float *room);

/* cross += weight x x', with a weight for each bin. */
void cross_add(struct cross_spectra cross, const struct channel_spectra *x, const float *weight);

void cross_trace(struct cross_spectra cross, float *trace);

/* product = cross x. Here and below, the result must not overlap x. */
void cross_multiply(struct cross_spectra cross, const struct channel_spectra *x, struct channel_spectra *product);

/* Replaces a positive semidefinite C by the lower triangular W for which W (C / c + loading I) W' = I, where c is the
 * mean of C's diagonal. Then |W x| is the Mahalanobis length of x. */
void cross_make_whitener(struct cross_spectra cross, float loading);

/* white = W x */
void cross_whiten(struct cross_spectra whitener, const struct channel_spectra *x, struct channel_spectra *white);

/* The x for which W x = white. */
void cross_unwhiten(struct cross_spectra whitener, const struct channel_spectra *white, struct channel_spectra *x);

/* Improves a guess at the response a in cross = a a' + b (W' W)^-1, by steps of the power method. Leaves it of
 * length 1. */
void cross_main_response(struct cross_spectra cross, struct cross_spectra whitener, size_t steps,
                         struct channel_spectra *response);

/* |x|^2 in each bin. */
void spectra_power(const struct channel_spectra *x, size_t channels, float *power);

/* Scales each bin to length 1, unless it is 0. Fills squared_length, unless it is NULL, with what it was. */
void spectra_normalise(struct channel_spectra *x, size_t channels, float *squared_length);

/* a' b in each bin. */
void spectra_inner(const struct channel_spectra *a, const struct channel_spectra *b, size_t channels, float *re,
                   float *im);

#endif
