#include "core/array/cross_spectra.h"

#include "core/vector.h"

#include <math.h>

#define TINY 1e-30F

/* A complex number for each bin. */
struct complex_row {
    const float *re, *im;
};

static const float zeros[ARRAY_BINS];

static inline struct complex_row element(struct cross_spectra cross, size_t i, size_t j)
{
    return (struct complex_row){cross_re(cross, i, j), i == j ? zeros : cross_im(cross, i, j)};
}

static inline struct complex_row channel(const struct channel_spectra *x, size_t m)
{
    return (struct complex_row){x->re[m], x->im[m]};
}

enum { PLAIN = 1, CONJUGATE = -1 };

/* sum += scale a b, with b in the given form. */
static inline void add_product(float *sum_re, float *sum_im, float scale, struct complex_row a, struct complex_row b,
                               float b_form)
{
#pragma omp simd
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        const float b_im = b_form * b.im[k];
        sum_re[k] += scale * (a.re[k] * b.re[k] - a.im[k] * b_im);
        sum_im[k] += scale * (a.re[k] * b_im + a.im[k] * b.re[k]);
    }
}

static inline void scale_row(float *values, const float *scale)
{
#pragma omp simd
    for (size_t k = 0; k < ARRAY_BINS; k++)
        values[k] *= scale[k];
}

static void clear_channels(struct channel_spectra *x, size_t channels)
{
    memset(x->re, 0, channels * sizeof x->re[0]);
    memset(x->im, 0, channels * sizeof x->im[0]);
}

void cross_clear(struct cross_spectra cross)
{
    memset(cross.data, 0, cross_floats(cross.channels) * sizeof(float));
}

struct cross_spectra cross_select(struct cross_spectra cross, const uint32_t *channels, size_t count, float *room)
{
    const struct cross_spectra kept = {room, count};
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            memmove(cross_re(kept, i, j), cross_re(cross, channels[i], channels[j]), ARRAY_BINS * sizeof(float));
    return kept;
}

VECTORISED void cross_add(struct cross_spectra cross, const struct channel_spectra *x, const float *weight)
{
    for (size_t i = 0; i < cross.channels; i++) {
        float re[ARRAY_BINS], im[ARRAY_BINS], *diagonal = cross_re(cross, i, i);
#pragma omp simd
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            re[k] = weight[k] * x->re[i][k];
            im[k] = weight[k] * x->im[i][k];
            diagonal[k] += re[k] * x->re[i][k] + im[k] * x->im[i][k];
        }
        for (size_t j = 0; j < i; j++)
            add_product(cross_re(cross, i, j), cross_im(cross, i, j), 1, (struct complex_row){re, im}, channel(x, j),
                        CONJUGATE);
    }
}

void cross_trace(struct cross_spectra cross, float *trace)
{
    memset(trace, 0, ARRAY_BINS * sizeof *trace);
    for (size_t m = 0; m < cross.channels; m++)
        vector_add(trace, 1, cross_re(cross, m, m), ARRAY_BINS);
}

VECTORISED void cross_whiten(struct cross_spectra whitener, const struct channel_spectra *x,
                             struct channel_spectra *white)
{
    clear_channels(white, whitener.channels);
    for (size_t i = 0; i < whitener.channels; i++)
        for (size_t j = 0; j <= i; j++)
            add_product(white->re[i], white->im[i], 1, channel(x, j), element(whitener, i, j), PLAIN);
}

void cross_unwhiten(struct cross_spectra whitener, const struct channel_spectra *white, struct channel_spectra *x)
{
    for (size_t i = 0; i < whitener.channels; i++) {
        float scale[ARRAY_BINS];
        memcpy(x->re[i], white->re[i], sizeof x->re[i]);
        memcpy(x->im[i], white->im[i], sizeof x->im[i]);
        for (size_t j = 0; j < i; j++)
            add_product(x->re[i], x->im[i], -1, channel(x, j), element(whitener, i, j), PLAIN);
        for (size_t k = 0; k < ARRAY_BINS; k++)
            scale[k] = 1 / larger(cross_re(whitener, i, i)[k], 1e-4F);
        scale_row(x->re[i], scale);
        scale_row(x->im[i], scale);
    }
}

/* sum += T' x, for the lower triangle T of cross from so far under the diagonal. */
VECTORISED static void add_adjoint(struct cross_spectra cross, size_t under, const struct channel_spectra *x,
                                   struct channel_spectra *sum)
{
    for (size_t i = 0; i < cross.channels; i++)
        for (size_t j = 0; j + under <= i; j++)
            add_product(sum->re[j], sum->im[j], 1, channel(x, i), element(cross, i, j), CONJUGATE);
}

void cross_multiply(struct cross_spectra cross, const struct channel_spectra *x, struct channel_spectra *product)
{
    cross_whiten(cross, x, product);
    add_adjoint(cross, 1, x, product);
}

/* Cholesky's factor, with the reciprocals of its diagonal in the diagonal's place. */
VECTORISED static void factor(struct cross_spectra cross)
{
    for (size_t j = 0; j < cross.channels; j++) {
        float *pivot = cross_re(cross, j, j), unused[ARRAY_BINS] = {0};
        for (size_t n = 0; n < j; n++)
            add_product(pivot, unused, -1, element(cross, j, n), element(cross, j, n), CONJUGATE);
        for (size_t k = 0; k < ARRAY_BINS; k++)
            pivot[k] = 1 / sqrtf(larger(pivot[k], 1e-6F));
        for (size_t i = j + 1; i < cross.channels; i++) {
            float *re = cross_re(cross, i, j), *im = cross_im(cross, i, j);
            for (size_t n = 0; n < j; n++)
                add_product(re, im, -1, element(cross, i, n), element(cross, j, n), CONJUGATE);
            scale_row(re, pivot);
            scale_row(im, pivot);
        }
    }
}

/* Row by row: W[i][j] = -W[i][i] sum_n L[i][n] W[n][j], over j <= n < i. */
VECTORISED static void invert_factor(struct cross_spectra cross)
{
    for (size_t i = 1; i < cross.channels; i++)
        for (size_t j = 0; j < i; j++) {
            float re[ARRAY_BINS] = {0}, im[ARRAY_BINS] = {0};
            for (size_t n = j; n < i; n++)
                add_product(re, im, -1, element(cross, i, n), element(cross, n, j), PLAIN);
            scale_row(re, cross_re(cross, i, i));
            scale_row(im, cross_re(cross, i, i));
            memcpy(cross_re(cross, i, j), re, sizeof re);
            memcpy(cross_im(cross, i, j), im, sizeof im);
        }
}

void cross_make_whitener(struct cross_spectra cross, float loading)
{
    const size_t channels = cross.channels;
    float scale[ARRAY_BINS];
    cross_trace(cross, scale);
    for (size_t k = 0; k < ARRAY_BINS; k++)
        scale[k] = (float)channels / (scale[k] + TINY);
    for (size_t row = 0; row < channels * channels; row++)
        scale_row(cross.data + row * ARRAY_BINS, scale);
    for (size_t m = 0; m < channels; m++)
        for (size_t k = 0; k < ARRAY_BINS; k++)
            cross_re(cross, m, m)[k] += loading;
    factor(cross);
    invert_factor(cross);
}

void cross_main_response(struct cross_spectra cross, struct cross_spectra whitener, size_t steps,
                         struct channel_spectra *response)
{
    struct channel_spectra white, beam;
    for (size_t step = 0; step < steps; step++) {
        cross_whiten(whitener, response, &white);
        clear_channels(&beam, cross.channels);
        add_adjoint(whitener, 0, &white, &beam);
        cross_multiply(cross, &beam, response);
        spectra_normalise(response, cross.channels, NULL);
    }
}

VECTORISED void spectra_power(const struct channel_spectra *x, size_t channels, float *power)
{
    memset(power, 0, ARRAY_BINS * sizeof *power);
    for (size_t m = 0; m < channels; m++)
#pragma omp simd
        for (size_t k = 0; k < ARRAY_BINS; k++)
            power[k] += x->re[m][k] * x->re[m][k] + x->im[m][k] * x->im[m][k];
}

VECTORISED void spectra_normalise(struct channel_spectra *x, size_t channels, float *squared_length)
{
    float scale[ARRAY_BINS];
    spectra_power(x, channels, scale);
    if (squared_length)
        memcpy(squared_length, scale, sizeof scale);
    for (size_t k = 0; k < ARRAY_BINS; k++)
        scale[k] = 1 / sqrtf(scale[k] + TINY);
    for (size_t m = 0; m < channels; m++) {
        scale_row(x->re[m], scale);
        scale_row(x->im[m], scale);
    }
}

VECTORISED void spectra_inner(const struct channel_spectra *a, const struct channel_spectra *b, size_t channels,
                              float *re, float *im)
{
    memset(re, 0, ARRAY_BINS * sizeof *re);
    memset(im, 0, ARRAY_BINS * sizeof *im);
    for (size_t m = 0; m < channels; m++)
        add_product(re, im, 1, channel(b, m), channel(a, m), CONJUGATE);
}
