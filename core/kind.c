#include "core/kind.h"

#include "core/layers.h"

#include <math.h>

/* The features: the envelope in bands, the fine structure up to 2 kHz, and four measures of that in each 500 Hz up to
 * 4 kHz. Voices and motors both have harmonics; they differ in how those and the envelope move. */
enum {
    LOWEST_BIN = 2, /* those under it would bring in any constant offset */
    ENVELOPE_BANDS = 32,
    SHOWN_BINS = 64,
    GROUP_BINS = 16,
    GROUPS = KIND_FINE_BINS / GROUP_BINS,
    ENVELOPE_REACH = 4, /* in bins */
    SUMMARY_SIZE = 96,
};

_Static_assert(ENVELOPE_BANDS + SHOWN_BINS + 4 * GROUPS == KIND_FEATURES, "the features fill their array");

static const float FAINTEST = 1e-5F; /* power that is heard, relative to the level */
static const float LEAST_LEVEL = 1e-25F, MOST_POWER = 1e30F;

/* About even on the mel scale. */
static const unsigned short BAND_EDGES[ENVELOPE_BANDS + 1] = {2,   4,   6,   8,   11,  14,  17,  20,  24,  28,  32,
                                                              37,  42,  47,  53,  59,  66,  73,  81,  89,  98,  108,
                                                              118, 128, 140, 153, 167, 182, 197, 212, 227, 242, 257};

extern const struct kind_weights {
    DENSE_LAYER(KIND_FEATURES, SUMMARY_SIZE) summary;
    DENSE_LAYER(SUMMARY_SIZE + KIND_UNITS, LSTM_GATES *KIND_UNITS) memory;
    DENSE_LAYER(KIND_UNITS, SOURCE_KINDS + 1) kinds; /* the last only fills up */
} KIND_WEIGHTS __attribute__((visibility("hidden")));

BUILD_IN(KIND_WEIGHTS, "core/kind_weights.bin")

/* Scales the powers by the level of the sound while there is some, which pauses hardly lower: (sum a^2 / sum a)^2. */
static inline void normalise(struct kind_classifier *classifier, const float *power, float *relative)
{
    for (size_t k = 0; k < KIND_BINS; k++)
        relative[k] = power[k] < MOST_POWER ? larger(power[k], 0) : 0;
    memset(relative, 0, LOWEST_BIN * sizeof *relative);
    float *amplitudes = classifier->amplitudes;
    amplitudes[classifier->hops % KIND_LEVEL_HOPS] = sqrtf(vector_sum(relative, KIND_BINS) / KIND_BINS + LEAST_LEVEL);
    const float amplitude =
        vector_dot(amplitudes, amplitudes, KIND_LEVEL_HOPS) / vector_sum(amplitudes, KIND_LEVEL_HOPS);
    vector_scale(relative, 1 / (amplitude * amplitude), KIND_BINS);
}

/* From LOWEST_BIN on, the logarithm of each power less the mean of those about it. */
static inline void find_fine_structure(const float *relative, float *fine)
{
    float logs[KIND_FINE_BINS + 2 * ENVELOPE_REACH], *own = logs + ENVELOPE_REACH;
    for (size_t k = 0; k < KIND_FINE_BINS + ENVELOPE_REACH; k++)
        own[k] = quick_log(relative[LOWEST_BIN + k] + FAINTEST) / 2;
    for (size_t k = 0; k < ENVELOPE_REACH; k++)
        logs[k] = own[0];
    memcpy(fine, own, KIND_FINE_BINS * sizeof *fine);
    for (size_t first = 0; first <= 2 * (size_t)ENVELOPE_REACH; first++)
        vector_add(fine, -1.F / (2 * ENVELOPE_REACH + 1), logs + first, KIND_FINE_BINS);
}

static inline const float *fine_before(const struct kind_classifier *classifier, size_t hops)
{
    return classifier->fine[(classifier->hops + KIND_FINE_HOPS - hops) % KIND_FINE_HOPS];
}

/* For each group: how deep the fine structure is, how like that of 32 and of 96 ms ago, and which way it glides. */
static inline void measure_fine_structure(const struct kind_classifier *classifier, float *measures)
{
    const float *now = fine_before(classifier, 0), *last = fine_before(classifier, 1);
    const float *recent = fine_before(classifier, 2), *earlier = fine_before(classifier, 6);
    float glide[KIND_FINE_BINS] = {0};
    for (size_t k = 0; k + 1 < KIND_FINE_BINS; k++)
        glide[k] = now[k + 1] * last[k] - now[k] * last[k + 1];
    for (size_t first = 0; first < KIND_FINE_BINS; first += GROUP_BINS) {
        const float depth = vector_dot(now + first, now + first, GROUP_BINS) / GROUP_BINS;
        const float scale = 2 / (GROUP_BINS * (depth + 0.3F));
        *measures++ = 2 * sqrtf(depth) - 1;
        *measures++ = scale * vector_dot(now + first, recent + first, GROUP_BINS);
        *measures++ = scale * vector_dot(now + first, earlier + first, GROUP_BINS);
        *measures++ = scale * vector_sum(glide + first, GROUP_BINS);
    }
}

VECTORISED void kind_describe(struct kind_classifier *classifier, const float power[KIND_BINS],
                              float features[KIND_FEATURES])
{
    float relative[KIND_BINS], *fine = classifier->fine[++classifier->hops % KIND_FINE_HOPS];
    normalise(classifier, power, relative);
    for (size_t b = 0; b < ENVELOPE_BANDS; b++) {
        const size_t width = BAND_EDGES[b + 1] - BAND_EDGES[b];
        features[b] = vector_sum(relative + BAND_EDGES[b], width) / (float)width;
    }
    for (size_t b = 0; b < ENVELOPE_BANDS; b++)
        features[b] = quick_log(features[b] + FAINTEST) / 3 + 1;
    find_fine_structure(relative, fine);
    memcpy(features + ENVELOPE_BANDS, fine, SHOWN_BINS * sizeof *fine);
    measure_fine_structure(classifier, features + ENVELOPE_BANDS + SHOWN_BINS);
}

void kind_decide(struct kind_classifier *classifier, const float features[KIND_FEATURES],
                 float probability[SOURCE_KINDS])
{
    float known[SUMMARY_SIZE + KIND_UNITS], gates[LSTM_GATES * KIND_UNITS], logits[SOURCE_KINDS + 1];
    layer_dense(DENSE(KIND_WEIGHTS.summary), features, 0, known);
    memcpy(known + SUMMARY_SIZE, classifier->hidden, sizeof classifier->hidden);
    layer_dense(DENSE(KIND_WEIGHTS.memory), known, -INFINITY, gates);
    layer_remember(gates, KIND_UNITS, classifier->cell, classifier->hidden);
    layer_dense(DENSE(KIND_WEIGHTS.kinds), classifier->hidden, -INFINITY, logits);
    for (size_t kind = 0; kind < SOURCE_KINDS; kind++)
        probability[kind] = quick_exp(logits[kind]);
    vector_scale(probability, 1 / vector_sum(probability, SOURCE_KINDS), SOURCE_KINDS);
}

void kind_classify(struct kind_classifier *classifier, const float power[KIND_BINS], float probability[SOURCE_KINDS])
{
    float features[KIND_FEATURES];
    kind_describe(classifier, power, features);
    kind_decide(classifier, features, probability);
}

const char *source_kind_name(enum source_kind kind)
{
    static const char *const names[SOURCE_KINDS] = {"speech", "transient", "steady"};
    return names[kind];
}
