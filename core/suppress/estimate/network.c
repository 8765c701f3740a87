#include "core/suppress/estimate/network.h"

#include "core/memory.h"
#include "core/vector.h"

enum {
    INPUT_SIZE = LEADING_FEATURES * BANDS + RECOGNITION_SIZE,
    CONTEXT_SIZE = 160,
    HINTS = 6,
    BAND_INPUTS = FEATURES + HINTS + RECALL_FEATURES,
    FIRST_SIZE = 48,
    SECOND_SIZE = 24,
    GATES = 3,      /* reset, update and candidate */
    TOP_BANDS = 12, /* from 4 kHz up */
};

/* output = scale (input . weights) + bias */
#define LAYER(inputs, outputs)                                                                                         \
    struct {                                                                                                           \
        float scale[outputs], bias[outputs];                                                                           \
        int8_t weights[(inputs) * (outputs)];                                                                          \
    }

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the weights are stored least significant byte first");

/* The file, as fit/suppress/network.py writes it. */
extern const struct weights {
    LAYER(INPUT_SIZE, SUMMARY_SIZE) summary;
    LAYER(SUMMARY_SIZE, GATES *PAST_SIZE) past_input;
    LAYER(PAST_SIZE, GATES *PAST_SIZE) past_memory;
    LAYER(SUMMARY_SIZE, GATES *FUTURE_SIZE) future_input;
    LAYER(FUTURE_SIZE, GATES *FUTURE_SIZE) future_memory;
    LAYER(sizeof(struct network_state) / sizeof(float), CONTEXT_SIZE) context;
    LAYER(CONTEXT_SIZE, HINTS *BANDS) hints;
    LAYER(BAND_INPUTS, FIRST_SIZE) first;
    LAYER(FIRST_SIZE, SECOND_SIZE) second;
    LAYER(SECOND_SIZE, 2) shares;
} WEIGHTS __attribute__((visibility("hidden")));

/* make/suppress.mk has the dependency. */
__asm__(".pushsection .rodata\n.balign 64\nWEIGHTS: .incbin \"core/suppress/estimate/weights.bin\"\n.popsection");

struct layer {
    size_t inputs, outputs;
    const float *scale, *bias;
    const int8_t *weights; /* a row per input */
};

#define VIEW(name)                                                                                                     \
    (struct layer)                                                                                                     \
    {                                                                                                                  \
        sizeof WEIGHTS.name.weights / COUNT_OF(WEIGHTS.name.bias), COUNT_OF(WEIGHTS.name.bias), WEIGHTS.name.scale,    \
            WEIGHTS.name.bias, WEIGHTS.name.weights                                                                    \
    }

/* Compilers do not keep these loops' sums in registers unless they are written as vectors. */
enum { LANES = 8, WORD_BYTES = 4, BLOCK = LANES * WORD_BYTES };
typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));
typedef int32_t words __attribute__((vector_size(LANES * WORD_BYTES)));
typedef uint32_t unsigned_words __attribute__((vector_size(LANES * WORD_BYTES)));

/* Outputs, of which there are whole blocks, are held to least or more. Many inputs are zero, and are passed over. */
VECTORISED static void apply(struct layer layer, const float *inputs, float least, float *outputs)
{
    size_t live[INPUT_SIZE], count = 0;
    for (size_t i = 0; i < layer.inputs; i++) {
        live[count] = i;
        count += inputs[i] != 0;
    }
    for (size_t first = 0; first < layer.outputs; first += BLOCK) {
        floats sums[WORD_BYTES] = {0};
        for (size_t i = 0; i < count; i++) {
            unsigned_words packed;
            memcpy(&packed, layer.weights + live[i] * layer.outputs + first, sizeof packed);
#pragma GCC unroll 4
            for (unsigned byte = 0; byte < WORD_BYTES; byte++)
                sums[byte] +=
                    inputs[live[i]] * __builtin_convertvector((words)(packed << (24 - 8 * byte)) >> 24, floats);
        }
        for (size_t byte = 0; byte < WORD_BYTES; byte++)
            for (size_t lane = 0; lane < LANES; lane++)
                outputs[first + lane * WORD_BYTES + byte] = sums[byte][lane];
    }
    for (size_t j = 0; j < layer.outputs; j++)
        outputs[j] = larger(layer.scale[j] * outputs[j] + layer.bias[j], least);
}

/* The same for each band by itself, two outputs and a block of bands at a time. */
VECTORISED static void apply_to_bands(struct layer layer, float (*inputs)[BANDS], float least, float (*outputs)[BANDS])
{
    enum { VECTORS = BLOCK / LANES };
    float weights[FIRST_SIZE * FIRST_SIZE];
    for (size_t i = 0; i < layer.inputs * layer.outputs; i++)
        weights[i] = layer.weights[i];
    for (size_t first = 0; first < BANDS; first += BLOCK)
        for (size_t j = 0; j < layer.outputs; j += 2) {
            floats sums[2 * VECTORS] = {0};
            for (size_t i = 0; i < layer.inputs; i++) {
#pragma GCC unroll 8
                for (size_t v = 0; v < COUNT_OF(sums); v++)
                    sums[v] +=
                        weights[i * layer.outputs + j + v / VECTORS] * ((floats *)(inputs[i] + first))[v % VECTORS];
            }
#pragma GCC unroll 8
            for (size_t v = 0; v < COUNT_OF(sums); v++)
                ((floats *)(outputs[j + v / VECTORS] + first))[v % VECTORS] = sums[v];
        }
    for (size_t j = 0; j < layer.outputs; j++)
        for (size_t b = 0; b < BANDS; b++)
            outputs[j][b] = larger(layer.scale[j] * outputs[j][b] + layer.bias[j], least);
}

static inline float sigmoid(float x)
{
    return 1 / (1 + quick_exp(smaller(-x, 20)));
}

VECTORISED static void remember(struct layer input, struct layer memory, const float *summary, float *state)
{
    const size_t size = memory.inputs;
    float now[GATES * PAST_SIZE], before[GATES * PAST_SIZE];
    apply(input, summary, -INFINITY, now);
    apply(memory, state, -INFINITY, before);
    for (size_t i = 0; i < size; i++) {
        const float reset = sigmoid(now[i] + before[i]), update = sigmoid(now[size + i] + before[size + i]);
        const float candidate = 2 * sigmoid(2 * (now[2 * size + i] + reset * before[2 * size + i])) - 1;
        state[i] = candidate + update * (state[i] - candidate);
    }
}

void network_summarise(const struct band_features *features, const struct dictionary *dictionary, float *summary)
{
    float inputs[INPUT_SIZE];
    memcpy(inputs, features->values, LEADING_FEATURES * sizeof *features->values);
    dictionary_recognise(dictionary, features->rise, inputs + INPUT_SIZE - RECOGNITION_SIZE);
    apply(VIEW(summary), inputs, 0, summary);
}

void network_foresee(const float *summary, float *future)
{
    remember(VIEW(future_input), VIEW(future_memory), summary, future);
}

VECTORISED void network_decide(struct network_state *state, const struct band_features *features,
                               const struct dictionary *dictionary, struct shares *shares)
{
    float known[sizeof *state / sizeof(float)], context[CONTEXT_SIZE], hints[HINTS * BANDS], guess[BANDS];
    remember(VIEW(past_input), VIEW(past_memory), state->summary, state->past);
    memcpy(known, state, sizeof known);
    apply(VIEW(context), known, 0, context);
    apply(VIEW(hints), context, -INFINITY, hints);
    for (size_t b = 0; b < BANDS; b++)
        guess[b] = sigmoid(hints[b]);

    _Alignas(64) float inputs[BAND_INPUTS][BANDS], first[FIRST_SIZE][BANDS], second[SECOND_SIZE][BANDS],
        logits[2][BANDS];
    memcpy(inputs, features->values, sizeof features->values);
    memcpy(inputs + FEATURES, hints, sizeof hints);
    dictionary_recall(dictionary, features->power, guess, inputs + FEATURES + HINTS);
    apply_to_bands(VIEW(first), inputs, 0, first);
    apply_to_bands(VIEW(second), first, 0, second);
    apply_to_bands(VIEW(shares), second, -INFINITY, logits);
    for (size_t b = 0; b < BANDS; b++) {
        shares->speech[b] = sigmoid(logits[0][b]);
        shares->transient[b] = sigmoid(logits[1][b]);
    }
    const float *top_power = features->power + BANDS - TOP_BANDS;
    shares->treble = vector_dot(shares->transient + BANDS - TOP_BANDS, top_power, TOP_BANDS) /
                     (vector_sum(top_power, TOP_BANDS) + LEAST_POWER);
}
