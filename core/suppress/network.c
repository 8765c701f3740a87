#include "core/suppress/network.h"

#include "core/layers.h"

enum {
    BRIEF_SIZE = 16,
    HINTS = 16,
    WIDENED_SIZE = 24,
    JOINED_SIZE = 32,
    ANSWERS = 16, /* a weight for each tap, the transient's share, and some that only fill up */
};

extern const struct suppressor_weights {
    float places[BANDS][FINE_SIZE]; /* a bias for each band */
    SHARED_LAYER(FEATURES, FINE_SIZE) fine;
    SHARED_LAYER(4 * FINE_SIZE, COARSE_SIZE) coarse;
    SHARED_LAYER(COARSE_SIZE, BRIEF_SIZE) brief;
    SHARED_LAYER(COARSE_SIZE + HINTS, PAIR_UNITS) mixed;
    SHARED_LAYER(2 * PAIR_UNITS, LSTM_GATES *PAIR_UNITS) pairs;
    SHARED_LAYER(3 * 2 * PAIR_UNITS, 2 * WIDENED_SIZE) widened;
    SHARED_LAYER(FINE_SIZE + WIDENED_SIZE, JOINED_SIZE) joined;
    SHARED_LAYER(JOINED_SIZE, ANSWERS) answers;
    DENSE_LAYER(PAIRS *BRIEF_SIZE, SUMMARY_SIZE) summary;
    DENSE_LAYER(SUMMARY_SIZE + PAST_UNITS, LSTM_GATES *PAST_UNITS) past;
    DENSE_LAYER(SUMMARY_SIZE + FUTURE_UNITS, LSTM_GATES *FUTURE_UNITS) future;
    DENSE_LAYER(SUMMARY_SIZE + PAST_UNITS + FUTURE_UNITS, PAIRS *HINTS) hints;
} WEIGHTS __attribute__((visibility("hidden")));

BUILD_IN(WEIGHTS, "core/suppress/weights.bin")

VECTORISED void network_encode(const struct described_row *row, struct row_encoding *encoding)
{
    float(*fine)[FINE_SIZE] = encoding->fine + 1, known[PAIRS * BRIEF_SIZE];
    layer_shared(SHARED(WEIGHTS.fine), *row->features, FEATURES, -INFINITY, matrix_view(*fine, BANDS, FINE_SIZE));
    for (size_t b = 0; b < BANDS; b++)
        for (size_t i = 0; i < FINE_SIZE; i++)
            fine[b][i] = larger(fine[b][i] + WEIGHTS.places[b][i], 0);
    layer_shared(SHARED(WEIGHTS.coarse), *encoding->fine, 2 * (size_t)FINE_SIZE, 0,
                 matrix_view(*encoding->coarse, PAIRS, COARSE_SIZE));
    layer_shared(SHARED(WEIGHTS.brief), *encoding->coarse, COARSE_SIZE, -INFINITY,
                 matrix_view(known, PAIRS, BRIEF_SIZE));
    layer_dense(DENSE(WEIGHTS.summary), known, 0, encoding->summary);
}

static void remember(struct dense_layer layer, const float *summary, float *cell, float *hidden)
{
    const size_t units = layer.inputs - SUMMARY_SIZE;
    float known[SUMMARY_SIZE + PAST_UNITS], gates[LSTM_GATES * PAST_UNITS];
    memcpy(known, summary, SUMMARY_SIZE * sizeof *known);
    memcpy(known + SUMMARY_SIZE, hidden, units * sizeof *known);
    layer_dense(layer, known, -INFINITY, gates);
    layer_remember(gates, units, cell, hidden);
}

void network_foresee(const float summary[SUMMARY_SIZE], struct network_future *future)
{
    remember(DENSE(WEIGHTS.future), summary, future->cell, future->hidden);
}

/* What each pair of bands is told: its own encoding, and the hints from the whole row. */
static void inform_pairs(const struct row_encoding *encoding, const float *future, struct network_past *past,
                         float told[PAIRS][COARSE_SIZE + HINTS])
{
    float known[SUMMARY_SIZE + PAST_UNITS + FUTURE_UNITS], hints[PAIRS][HINTS];
    remember(DENSE(WEIGHTS.past), encoding->summary, past->cell, past->hidden);
    memcpy(known, encoding->summary, sizeof encoding->summary);
    memcpy(known + SUMMARY_SIZE, past->hidden, sizeof past->hidden);
    memcpy(known + SUMMARY_SIZE + PAST_UNITS, future, FUTURE_UNITS * sizeof *known);
    layer_dense(DENSE(WEIGHTS.hints), known, -INFINITY, *hints);
    for (size_t pair = 0; pair < PAIRS; pair++) {
        memcpy(told[pair], encoding->coarse[pair], sizeof *encoding->coarse);
        memcpy(told[pair] + COARSE_SIZE, hints[pair], sizeof *hints);
    }
}

/* The other taps vanish with the gain, so that silence is silent. All but the repeat also vanish where the gain is
 * whole, so that clean sound passes as it is. */
VECTORISED static void interpret(float answers[BANDS][ANSWERS], struct row_verdict *restrict verdict)
{
    float gains[BANDS];
    for (size_t b = 0; b < BANDS; b++) {
        gains[b] = sure_gain(sigmoid(answers[b][TAP_OWN]));
        verdict->transient[b] = sigmoid(answers[b][TAPS]);
    }
    for (size_t b = 0; b < BANDS; b++) {
        for (size_t tap = 0; tap < TAPS; tap++)
            verdict->weights[b][tap] = 4 * gains[b] * (1 - gains[b]) * answers[b][tap];
        verdict->weights[b][TAP_OWN] = gains[b];
        verdict->weights[b][TAP_REPEAT] = -gains[b] * answers[b][TAP_REPEAT];
    }
}

void network_decide(const struct row_encoding *encoding, const float future[FUTURE_UNITS], struct network_past *past,
                    struct row_verdict *verdict)
{
    _Alignas(32) float told[PAIRS][COARSE_SIZE + HINTS], gates[PAIRS][LSTM_GATES * PAIR_UNITS];
    _Alignas(32) float padded[1 + PAIRS + 1][2 * PAIR_UNITS] = {0}, (*pairs)[2 * PAIR_UNITS] = padded + 1;
    inform_pairs(encoding, future, past, told);
    layer_shared(SHARED(WEIGHTS.mixed), *told, COUNT_OF(*told), 0,
                 matrix_cols(matrix_view(*pairs, PAIRS, COUNT_OF(*pairs)), 0, PAIR_UNITS));
    for (size_t pair = 0; pair < PAIRS; pair++)
        memcpy(pairs[pair] + PAIR_UNITS, past->pair_hidden[pair], sizeof *past->pair_hidden);
    layer_shared(SHARED(WEIGHTS.pairs), *pairs, COUNT_OF(*pairs), -INFINITY,
                 matrix_view(*gates, PAIRS, COUNT_OF(*gates)));
    for (size_t pair = 0; pair < PAIRS; pair++) {
        layer_remember(gates[pair], PAIR_UNITS, past->pair_cells[pair], past->pair_hidden[pair]);
        memcpy(pairs[pair] + PAIR_UNITS, past->pair_hidden[pair], sizeof *past->pair_hidden);
    }

    _Alignas(32) float widened[BANDS][WIDENED_SIZE], both[BANDS][FINE_SIZE + WIDENED_SIZE], joined[BANDS][JOINED_SIZE],
        answers[BANDS][ANSWERS];
    layer_shared(SHARED(WEIGHTS.widened), *padded, COUNT_OF(*padded), 0,
                 matrix_view(*widened, PAIRS, 2 * (size_t)WIDENED_SIZE));
    for (size_t b = 0; b < BANDS; b++) {
        memcpy(both[b], encoding->fine[1 + b], sizeof *encoding->fine);
        memcpy(both[b] + FINE_SIZE, widened[b], sizeof *widened);
    }
    layer_shared(SHARED(WEIGHTS.joined), *both, COUNT_OF(*both), 0, matrix_view(*joined, BANDS, JOINED_SIZE));
    layer_shared(SHARED(WEIGHTS.answers), *joined, JOINED_SIZE, -INFINITY, matrix_view(*answers, BANDS, ANSWERS));
    interpret(answers, verdict);
}
