#include "core/suppress/estimate/dictionary.h"

#include "core/manifold/extension.h"
#include "core/vector.h"

static const float HIDDEN_WEIGHT = 0.05F; /* of a band without any share, beside 1 for one that is all transient */
static const float LEAST_MISFIT = 0.003F; /* no closer match counts for more */
static const float KERNEL_SCALE = 0.25F;  /* relative to the best match's misfit */

void dictionary_add(struct dictionary *dictionary, const float *power)
{
    float shape[BANDS];
    for (size_t b = 0; b < BANDS; b++)
        shape[b] = loudness_of(power[b] + LEAST_POWER);
    vector_scale(shape, 1 / sqrtf(vector_dot(shape, shape, BANDS)), BANDS);
    const size_t place = dictionary->next;
    dictionary->next = place + 1 < DICTIONARY_ROWS ? place + 1 : dictionary->lasting;
    dictionary->count = MAX(dictionary->count, place + 1);
    for (size_t b = 0; b < BANDS; b++) {
        dictionary->shapes[b][place] = shape[b];
        dictionary->shape_sum[b] = vector_sum(dictionary->shapes[b], dictionary->count);
    }
}

/* The network trusts examples more than what it found by itself. */
static float origin(const struct dictionary *dictionary)
{
    return dictionary->lasting ? 1 : -1;
}

VECTORISED void dictionary_recognise(const struct dictionary *dictionary, const float *rise, float *recognition)
{
    const size_t count = dictionary->count;
    memset(recognition, 0, RECOGNITION_SIZE * sizeof *recognition);
    if (!count)
        return;
    float products[DICTIONARY_ROWS] = {0};
    for (size_t b = 0; b < BANDS; b++) {
        vector_add(products, rise[b], dictionary->shapes[b], count);
        recognition[b] = sqrtf(BANDS) * dictionary->shape_sum[b] / (float)count - 1;
    }
    const float cosine = products[vector_largest(products, count)] / (sqrtf(vector_dot(rise, rise, BANDS)) + 1e-9F);
    recognition[BANDS] = -logf(1.01F - cosine * cosine) - 1;
    recognition[BANDS + 1] = origin(dictionary);
}

/* For each row, the scale at which it best fits the guessed transient, and the share of that which it leaves. */
VECTORISED static void match(const struct dictionary *dictionary, const float *loudness, const float *share,
                             float *restrict scales, float *restrict misfits)
{
    const size_t count = dictionary->count;
    float products[DICTIONARY_ROWS] = {0}, energies[DICTIONARY_ROWS] = {0}, energy = 1e-30F;
    for (size_t b = 0; b < BANDS; b++) {
        const float weight = share[b] * share[b] + HIDDEN_WEIGHT, guess = loudness[b] * loudness_of(share[b]);
        const float *shapes = dictionary->shapes[b];
        for (size_t row = 0; row < count; row++) {
            products[row] += weight * guess * shapes[row];
            energies[row] += weight * shapes[row] * shapes[row];
        }
        energy += weight * guess * guess;
    }
    for (size_t row = 0; row < count; row++) {
        scales[row] = products[row] / energies[row];
        misfits[row] = larger(1 - scales[row] * products[row] / energy, 0) + LEAST_MISFIT;
    }
}

VECTORISED void dictionary_recall(const struct dictionary *dictionary, const float *power, const float *share,
                                  float recalled[RECALL_FEATURES][BANDS])
{
    const size_t count = dictionary->count;
    memset(recalled, 0, RECALL_FEATURES * sizeof *recalled);
    if (!count)
        return;
    float loudness[BANDS], scales[DICTIONARY_ROWS], weights[DICTIONARY_ROWS], least = INFINITY;
    for (size_t b = 0; b < BANDS; b++)
        loudness[b] = loudness_of(power[b]) + 1e-9F;
    match(dictionary, loudness, share, scales, weights);
    for (size_t row = 0; row < count; row++)
        least = smaller(least, weights[row]);
    vector_scale(weights, -1 / (least * (dictionary->nearest_only ? 1e-4F : KERNEL_SCALE)), count);
    extension_probabilities(weights, count);
    for (size_t row = 0; row < count; row++)
        weights[row] *= scales[row];
    for (size_t b = 0; b < BANDS; b++)
        recalled[0][b] = vector_dot(weights, dictionary->shapes[b], count);
    for (size_t b = 0; b < BANDS; b++) {
        recalled[0][b] = squashed(4 * quick_log(recalled[0][b] / loudness[b] + 0.01F));
        recalled[1][b] = -quick_log(least) - 3;
        recalled[2][b] = origin(dictionary);
    }
}
