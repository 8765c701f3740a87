/* What inner loops need in order to vectorise on x86-64 and aarch64 alike. */
#ifndef CORE_VECTOR_H
#define CORE_VECTOR_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Marks a hot function. x86-64's baseline is half as wide as most of its processors, so it gets a second, AVX2 body. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

/* fmaxf and fminf are calls on x86-64, for the sake of NaN. These give b if either is NaN. */
static inline float larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float smaller(float a, float b)
{
    return a < b ? a : b;
}

/* ln x for a positive, normal x, to within 2e-6 plus rounding: x = 2^e m, with ln m = 2 atanh((m - 1) / (m + 1)). */
static inline float quick_log(float x)
{
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int32_t exponent = (bits - 0x3f3504f3) >> 23; /* so that m lies within a factor of sqrt 2 of 1 */
    bits -= exponent * (1 << 23);
    memcpy(&x, &bits, sizeof x);
    const float z = (x - 1) / (x + 1), square = z * z;
    return (float)exponent * 0.69314718F + z * (2 + square * (0.66666667F + square * 0.41F));
}

/* e^x to a relative 1e-5, with x held to -87..88: 2^n times a Taylor polynomial of the rest. */
static inline float quick_exp(float x)
{
    x = smaller(larger(x, -87), 88);
    const int32_t biased = (int32_t)(x * 1.44269504F + 127.5F), bits = biased * (1 << 23);
    const float r = x - (float)(biased - 127) * 0.69314718F;
    float power;
    memcpy(&power, &bits, sizeof power);
    return power * (1 + r * (1 + r * (0.5F + r * (1 / 6.F + r * (1 / 24.F + r * (1 / 120.F))))));
}

static inline float vector_dot(const float *a, const float *b, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* direction . (a - b) */
static inline float vector_dot_difference(const float *direction, const float *a, const float *b, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += direction[i] * (a[i] - b[i]);
    return sum;
}

static inline float vector_squared_distance(const float *a, const float *b, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

static inline void vector_subtract(float *restrict difference, const float *a, const float *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        difference[i] = a[i] - b[i];
}

static inline float vector_sum(const float *values, size_t count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* sum += scale values */
static inline void vector_add(float *restrict sum, float scale, const float *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] += scale * values[i];
}

static inline void vector_scale(float *values, float scale, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] *= scale;
}

/* Rising, by insertion: for a handful of values, and where qsort's allocation is not allowed. */
static inline void vector_sort(float *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const float value = values[i];
        size_t at = i;
        for (; at > 0 && value < values[at - 1]; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

/* Of at least one value. Sorts them. */
static inline float vector_median(float *values, size_t count)
{
    vector_sort(values, count);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

/* Where the parabola through top[-1], top[0] and top[1] peaks, from -1/2 to 1/2 if the middle one is the largest. */
static inline float vector_parabola_top(const float *top)
{
    const float bend = 2 * top[0] - top[-1] - top[1];
    return bend > 0 ? (top[1] - top[-1]) / (2 * bend) : 0;
}

/* The place of the first of the largest of one or more values. */
static inline size_t vector_largest(const float *values, size_t count)
{
    size_t largest = 0;
    for (size_t i = 1; i < count; i++)
        if (values[i] > values[largest])
            largest = i;
    return largest;
}

#endif
