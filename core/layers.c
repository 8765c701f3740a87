#include "core/layers.h"

#include <math.h>

enum {
    TOGETHER = 4,       /* outputs that share a pass over the input */
    FULL_SCALE = 16383, /* of an input as an integer; times 127 and LAYER_MOST_INPUTS it fits 32 bits */
};

/* Products of 16-bit integers go twice as many to an instruction as those of floats, on x86-64 and aarch64 alike. */
VECTORISED void layer_dense(struct dense_layer layer, const float *input, float least, float *output)
{
    const size_t count = layer.inputs;
    float largest = 1e-6F;
#pragma omp simd reduction(max : largest)
    for (size_t i = 0; i < count; i++)
        largest = larger(fabsf(input[i]), largest);
    const float unit = largest / FULL_SCALE, per_unit = 1 / unit;
    int16_t whole[LAYER_MOST_INPUTS];
    for (size_t i = 0; i < count; i++)
        whole[i] = (int16_t)(input[i] * per_unit + copysignf(0.5F, input[i]));
    for (size_t first = 0; first < layer.outputs; first += TOGETHER) {
        const int8_t *weights = layer.weights + first * count;
        int32_t sums[TOGETHER] = {0};
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < TOGETHER; j++)
                sums[j] += whole[i] * weights[j * count + i];
        for (size_t j = 0; j < TOGETHER; j++)
            output[first + j] = (float)sums[j];
    }
    for (size_t j = 0; j < layer.outputs; j++)
        output[j] = larger(unit * layer.scale[j] * output[j] + layer.bias[j], least);
}

/* Compilers do not keep a block of sums in registers unless it is written as vectors. */
enum { LANES = 8, BLOCK_ROWS = 4, BLOCK_VECTORS = 2 };
typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));

VECTORISED void layer_shared(struct shared_layer layer, const float *input, size_t input_stride, float least,
                             struct matrix output)
{
    for (size_t first = 0; first < layer.outputs; first += (size_t)BLOCK_VECTORS * LANES)
        for (size_t top = 0; top < output.rows; top += BLOCK_ROWS) {
            floats sums[BLOCK_ROWS * BLOCK_VECTORS];
#pragma GCC unroll 8
            for (size_t v = 0; v < COUNT_OF(sums); v++)
                sums[v] = ((const floats *)(layer.bias + first))[v % BLOCK_VECTORS];
            for (size_t i = 0; i < layer.inputs; i++) {
                const floats *weights = (const floats *)(layer.weights + i * layer.outputs + first);
#pragma GCC unroll 8
                for (size_t v = 0; v < COUNT_OF(sums); v++)
                    sums[v] += input[(top + v / BLOCK_VECTORS) * input_stride + i] * weights[v % BLOCK_VECTORS];
            }
#pragma GCC unroll 8
            for (size_t v = 0; v < COUNT_OF(sums); v++)
                ((floats *)(matrix_row(output, top + v / BLOCK_VECTORS) + first))[v % BLOCK_VECTORS] = sums[v];
        }
    for (size_t row = 0; least > -INFINITY && row < output.rows; row++)
        for (size_t j = 0; j < layer.outputs; j++)
            matrix_row(output, row)[j] = larger(matrix_row(output, row)[j], least);
}

/* Lambert's continued fraction for tanh, which is within 1e-4 of it everywhere. */
static inline float quick_tanh(float x)
{
    x = smaller(larger(x, -4.97F), 4.97F);
    const float s = x * x;
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)));
}

static inline float gate(float x)
{
    return 0.5F + 0.5F * quick_tanh(0.5F * x);
}

VECTORISED void layer_remember(const float *gates, size_t units, float *cell, float *hidden)
{
#pragma omp simd
    for (size_t i = 0; i < units; i++) {
        cell[i] = gate(gates[units + i]) * cell[i] + gate(gates[i]) * quick_tanh(gates[2 * units + i]);
        hidden[i] = gate(gates[3 * units + i]) * quick_tanh(cell[i]);
    }
}
