/* Linear algebra on a few frequency bins at once. A pack holds one number for each of PACK neighbouring bins, and fills
 * a vector register, so that what reads as the algebra of one bin is done for them all. Nothing here allocates. */
#ifndef CORE_PACK_H
#define CORE_PACK_H

#include "core/vector.h"

#include <complex.h>
#include <math.h>

#ifndef CMPLX /* glibc gives these only to GCC */
#define CMPLX(re, im) __builtin_complex((double)(re), (double)(im))
#define CMPLXF(re, im) __builtin_complex((float)(re), (float)(im))
#endif

#ifdef __x86_64__
#define PACK 8
#else
#define PACK 4
#endif

#define PACKED static inline __attribute__((always_inline))
#define PACK_TINY 1e-30F

typedef float pack __attribute__((vector_size(PACK * sizeof(float)), aligned(sizeof(float)), may_alias));
typedef int32_t pack_bits __attribute__((vector_size(PACK * sizeof(float))));

typedef struct {
    pack re, im;
} cpack;

PACKED pack pack_of(float value)
{
    return (pack){0} + value;
}

PACKED float pack_sum(pack values)
{
    float sum = 0;
    for (int lane = 0; lane < PACK; lane++)
        sum += values[lane];
    return sum;
}

/* The condition is a comparison of packs. */
PACKED pack pack_choose(pack_bits condition, pack yes, pack no)
{
    return (pack)((condition & (pack_bits)yes) | (~condition & (pack_bits)no));
}

PACKED pack pack_larger(pack a, pack b)
{
    return pack_choose(a > b, a, b);
}

PACKED pack pack_smaller(pack a, pack b)
{
    return pack_choose(a < b, a, b);
}

PACKED pack pack_sqrt(pack values)
{
    pack roots;
#pragma omp simd
    for (int lane = 0; lane < PACK; lane++)
        roots[lane] = sqrtf(values[lane]);
    return roots;
}

PACKED pack pack_log(pack values)
{
    pack logs;
#pragma omp simd
    for (int lane = 0; lane < PACK; lane++)
        logs[lane] = quick_log(values[lane]);
    return logs;
}

PACKED pack pack_exp(pack values)
{
    pack powers;
#pragma omp simd
    for (int lane = 0; lane < PACK; lane++)
        powers[lane] = quick_exp(values[lane]);
    return powers;
}

PACKED cpack cpack_add(cpack a, cpack b)
{
    return (cpack){a.re + b.re, a.im + b.im};
}

PACKED cpack cpack_subtract(cpack a, cpack b)
{
    return (cpack){a.re - b.re, a.im - b.im};
}

PACKED cpack cpack_scale(cpack a, pack scale)
{
    return (cpack){a.re * scale, a.im * scale};
}

PACKED cpack cpack_conjugate(cpack a)
{
    return (cpack){a.re, -a.im};
}

PACKED pack cpack_power(cpack a)
{
    return a.re * a.re + a.im * a.im;
}

PACKED cpack cpack_multiply(cpack a, cpack b)
{
    return (cpack){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* sum + a b */
PACKED cpack cpack_add_product(cpack sum, cpack a, cpack b)
{
    return (cpack){sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

/* sum - a b */
PACKED cpack cpack_subtract_product(cpack sum, cpack a, cpack b)
{
    return (cpack){sum.re - a.re * b.re + a.im * b.im, sum.im - a.re * b.im - a.im * b.re};
}

/* Of PACK complex numbers as FFTW has them. */
PACKED cpack cpack_load(const float complex *values)
{
    const float *parts = (const float *)values;
    cpack loaded;
#pragma omp simd
    for (int lane = 0; lane < PACK; lane++) {
        loaded.re[lane] = parts[2 * lane];
        loaded.im[lane] = parts[2 * lane + 1];
    }
    return loaded;
}

PACKED void cpack_store(cpack values, float complex *stored)
{
    for (int lane = 0; lane < PACK; lane++)
        stored[lane] = CMPLXF(values.re[lane], values.im[lane]);
}

/* a' b, for vectors of count elements. */
PACKED cpack cpack_dot(const cpack *a, const cpack *b, size_t count)
{
    cpack sum = {0};
    for (size_t i = 0; i < count; i++)
        sum = cpack_add_product(sum, cpack_conjugate(a[i]), b[i]);
    return sum;
}

PACKED pack cpack_squared_length(const cpack *x, size_t count)
{
    pack sum = pack_of(PACK_TINY);
    for (size_t i = 0; i < count; i++)
        sum += cpack_power(x[i]);
    return sum;
}

/* Scales a vector to length 1, unless it is 0, and returns the scale. */
PACKED pack cpack_normalise(cpack *x, size_t count)
{
    const pack scale = 1 / pack_sqrt(cpack_squared_length(x, count));
    for (size_t i = 0; i < count; i++)
        x[i] = cpack_scale(x[i], scale);
    return scale;
}

/* A Hermitian or a lower triangular matrix is stored as its lower triangle, row by row. Row i begins at triangle(i). */
PACKED size_t triangle(size_t rows)
{
    return rows * (rows + 1) / 2;
}

/* A = keep A + weight x x' */
PACKED void hermitian_add_outer(cpack *a, size_t size, pack keep, pack weight, const cpack *x)
{
    for (size_t i = 0; i < size; i++) {
        const cpack weighted = cpack_scale(x[i], weight);
        for (size_t j = 0; j <= i; j++, a++)
            *a = cpack_add_product(cpack_scale(*a, keep), weighted, cpack_conjugate(x[j]));
    }
}

/* product = A x. They must not overlap. */
PACKED void hermitian_multiply(const cpack *a, size_t size, const cpack *x, cpack *product)
{
    for (size_t i = 0; i < size; a += ++i) {
        cpack sum = cpack_scale(x[i], a[i].re);
        for (size_t j = 0; j < i; j++) {
            sum = cpack_add_product(sum, a[j], x[j]);
            product[j] = cpack_add_product(product[j], cpack_conjugate(a[j]), x[i]);
        }
        product[i] = sum;
    }
}

PACKED pack hermitian_trace(const cpack *a, size_t size)
{
    pack sum = pack_of(PACK_TINY);
    for (size_t i = 0; i < size; i++)
        sum += a[triangle(i) + i].re;
    return sum;
}

/* The factor L for which L L' is A, scaled so that its diagonal has a mean of 1, with each element of the diagonal then
 * raised by the share loading. L's diagonal is stored as its reciprocals. A is positive semidefinite, and may be where
 * the factor goes. */
PACKED void cholesky_factor(const cpack *a, size_t size, float loading, cpack *factor)
{
    const pack scale = (float)size / hermitian_trace(a, size);
    for (size_t i = 0; i < size; i++) {
        cpack *row = factor + triangle(i);
        const pack load = loading * (scale * a[triangle(i) + i].re + 1e-3F);
        for (size_t j = 0; j <= i; j++) {
            const cpack *earlier = factor + triangle(j);
            const cpack rest = cpack_subtract(cpack_scale(a[triangle(i) + j], scale), cpack_dot(earlier, row, j));
            row[j] = j < i ? cpack_scale(rest, earlier[j].re)
                           : (cpack){.re = 1 / pack_sqrt(pack_larger(rest.re, pack_of(0)) + load)};
        }
    }
}

/* white = L^-1 x, whose length is the Mahalanobis length of x. They may be the same. */
PACKED void cholesky_whiten(const cpack *factor, size_t size, const cpack *x, cpack *white)
{
    for (size_t i = 0; i < size; factor += ++i) {
        cpack rest = x[i];
        for (size_t j = 0; j < i; j++)
            rest = cpack_subtract_product(rest, factor[j], white[j]);
        white[i] = cpack_scale(rest, factor[i].re);
    }
}

/* x = L white. They must not overlap. */
PACKED void cholesky_colour(const cpack *factor, size_t size, const cpack *white, cpack *x)
{
    for (size_t i = 0; i < size; factor += ++i) {
        x[i] = cpack_scale(white[i], 1 / factor[i].re);
        for (size_t j = 0; j < i; j++)
            x[i] = cpack_add_product(x[i], factor[j], white[j]);
    }
}

/* x = (L L')^-1 b. They may be the same. */
PACKED void cholesky_solve(const cpack *factor, size_t size, const cpack *b, cpack *x)
{
    cholesky_whiten(factor, size, b, x);
    for (size_t i = size; i-- > 0;) {
        const cpack *row = factor + triangle(i);
        x[i] = cpack_scale(x[i], row[i].re);
        for (size_t j = 0; j < i; j++)
            x[j] = cpack_subtract_product(x[j], cpack_conjugate(row[j]), x[i]);
    }
}

#endif
