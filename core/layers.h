/* The layers that pinna's small neural networks are made of, with weights that are built into the program.
 * fit/common/layers.py writes the weights. Nothing allocates, and no library is called. */
#ifndef CORE_LAYERS_H
#define CORE_LAYERS_H

#include "core/matrix.h"
#include "core/vector.h"

enum {
    LAYER_MOST_INPUTS = 1024,
    LSTM_GATES = 4, /* input, forget, candidate and output */
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are stored least significant byte first");

/* Fills a constant that was declared extern and hidden with a file's bytes. A file of another size stops the build.
 * The compiler does not list the file as a dependency, so the makefile must. */
#define BUILD_IN(name, path)                                                                                           \
    __attribute__((used)) static void build_in_##name(void)                                                            \
    {                                                                                                                  \
        __asm__(".pushsection .rodata\n.balign 64\n" #name ": .incbin \"" path "\"\n"                                  \
                ".if . - " #name " - %c0\n.error \"" path " does not fit its network\"\n.endif\n.popsection"           \
                :                                                                                                      \
                : "i"(sizeof(name)));                                                                                  \
    }

/* A layer that takes one vector, so that reading its weights is most of the work: they are bytes.
 * output = scale (weights . input) + bias. There are a multiple of 4 outputs. */
#define DENSE_LAYER(inputs, outputs)                                                                                   \
    struct {                                                                                                           \
        float scale[outputs], bias[outputs];                                                                           \
        int8_t weights[outputs][inputs];                                                                               \
    }

struct dense_layer {
    size_t inputs, outputs;
    const float *scale, *bias;
    const int8_t *weights;
};

#define DENSE(layer)                                                                                                   \
    ((struct dense_layer){COUNT_OF(*(layer).weights), COUNT_OF((layer).bias), (layer).scale, (layer).bias,             \
                          (const int8_t *)(layer).weights})

/* Outputs are held to least or more: 0 makes a rectifier, and -INFINITY a linear layer. */
void layer_dense(struct dense_layer layer, const float *input, float least, float *output);

/* A layer that takes several rows, each by itself. Where they overlap, it is a convolution.
 * output = input weights + bias. There are a multiple of 16 outputs. */
#define SHARED_LAYER(inputs, outputs)                                                                                  \
    struct {                                                                                                           \
        float bias[outputs], weights[inputs][outputs];                                                                 \
    }

struct shared_layer {
    size_t inputs, outputs;
    const float *bias, *weights;
};

#define SHARED(layer)                                                                                                  \
    ((struct shared_layer){COUNT_OF((layer).weights), COUNT_OF((layer).bias), (layer).bias,                            \
                           (const float *)(layer).weights})

/* For as many rows as the output has, which is a multiple of 4. Those of the input start input_stride values apart. */
void layer_shared(struct shared_layer layer, const float *input, size_t input_stride, float least,
                  struct matrix output);

/* One step of a long short-term memory (Hochreiter and Schmidhuber 1997) of so many units, from the output of a linear
 * layer that has heard the input and the former hidden values. */
void layer_remember(const float *gates, size_t units, float *cell, float *hidden);

static inline float sigmoid(float x)
{
    return 1 / (1 + quick_exp(smaller(-x, 20)));
}

#endif
