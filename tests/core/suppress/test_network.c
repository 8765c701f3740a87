/* The network against plain sums in double precision, with the weights read from their file. */
#include "core/memory.h"
#include "core/random.h"
#include "core/suppress/estimate/network.h"
#include "tests/check.h"

#include <stdio.h>

enum { MOST = 400 };

struct layer {
    size_t inputs, outputs;
    float scale[MOST], bias[MOST];
    int8_t weights[MOST * MOST];
};

static struct layer layers[10];

static void read_layers(void)
{
    static const size_t shapes[][2] = {{386, 128}, {128, 384}, {128, 384}, {128, 192}, {64, 192},
                                       {320, 160}, {160, 384}, {29, 48},   {48, 24},   {24, 2}};
    FILE *file = fopen("core/suppress/estimate/weights.bin", "rb");
    assert_that(file, "the test runs from the project's root");
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        struct layer *layer = &layers[i];
        const size_t inputs = layer->inputs = shapes[i][0], outputs = layer->outputs = shapes[i][1];
        assert_int_equal(fread(layer->scale, sizeof(float), outputs, file), outputs);
        assert_int_equal(fread(layer->bias, sizeof(float), outputs, file), outputs);
        assert_int_equal(fread(layer->weights, outputs, inputs, file), inputs);
    }
    assert_int_equal(fgetc(file), EOF);
    fclose(file);
}

static void affine(const struct layer *layer, const double *inputs, double least, double *outputs)
{
    for (size_t j = 0; j < layer->outputs; j++) {
        double sum = 0;
        for (size_t i = 0; i < layer->inputs; i++)
            sum += inputs[i] * layer->weights[i * layer->outputs + j];
        outputs[j] = fmax(sum * layer->scale[j] + layer->bias[j], least);
    }
}

static double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

static void gated_step(const struct layer pair[2], const double *inputs, double *state)
{
    double x[MOST] = {0}, h[MOST] = {0};
    affine(&pair[0], inputs, -INFINITY, x);
    affine(&pair[1], state, -INFINITY, h);
    for (size_t i = 0, size = pair[1].inputs; i < size; i++) {
        const double update = logistic(x[size + i] + h[size + i]);
        state[i] = update * state[i] + (1 - update) * tanh(x[2 * size + i] + logistic(x[i] + h[i]) * h[2 * size + i]);
    }
}

/* With an empty dictionary. known is the summary, the past and the future. */
static void decide_slowly(const struct band_features *features, double *known, double shares[BANDS][2])
{
    double inputs[MOST] = {0}, context[MOST] = {0}, hints[MOST] = {0}, first[MOST] = {0}, second[MOST] = {0};
    for (size_t i = 0; i < LEADING_FEATURES * BANDS; i++)
        inputs[i] = features->values[i / BANDS][i % BANDS];
    affine(&layers[0], inputs, 0, known);
    gated_step(&layers[1], known, known + SUMMARY_SIZE);
    gated_step(&layers[3], known, known + SUMMARY_SIZE + PAST_SIZE);
    affine(&layers[5], known, 0, context);
    affine(&layers[6], context, -INFINITY, hints);
    for (size_t b = 0; b < BANDS; b++) {
        double band[MOST] = {0};
        for (size_t i = 0; i < layers[7].inputs - RECALL_FEATURES; i++)
            band[i] = i < FEATURES ? features->values[i][b] : hints[(i - FEATURES) * BANDS + b];
        affine(&layers[7], band, 0, first);
        affine(&layers[8], first, 0, second);
        affine(&layers[9], second, -INFINITY, shares[b]);
    }
}

static void the_shares_are_those_of_the_plain_sums(void **state)
{
    static struct dictionary empty;
    struct random random = {1};
    struct network_state network = {0};
    double known[MOST] = {0}, logits[BANDS][2] = {0};
    read_layers();
    for (size_t row = 0; row < 6; row++) {
        struct band_features features = {0};
        struct shares shares;
        for (size_t i = 0; i < FEATURES; i++)
            random_noise(&random, 0.4F, features.values[i], BANDS);
        network_summarise(&features, &empty, network.summary);
        network_foresee(network.summary, network.future);
        network_decide(&network, &features, &empty, &shares);
        decide_slowly(&features, known, logits);
        for (size_t b = 0; b < BANDS; b++) { /* quick_exp is good to 1e-5, and several layers follow it */
            assert_near(shares.speech[b], logistic(logits[b][0]), 1e-3);
            assert_near(shares.transient[b], logistic(logits[b][1]), 1e-3);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_shares_are_those_of_the_plain_sums)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
