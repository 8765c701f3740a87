#include "core/ripple/observation.h"

#include "core/vector.h"

#include <math.h>

/* Of the variance between takes in the ripple. The rest is their positioning errors, which one sound does not have. */
static const float RIPPLE_NOISE_SHARE = 0.8F;

/* A long sound is given no more credit than a second, since thresholds are set for that and its noise is by then mostly
 * of other kinds. */
static float noise_in_takes(const struct observation *observation)
{
    return (float)fmax(observation->model->header->take_seconds / fmin(observation->spectrum->seconds, 1), 0.5);
}

void observation_start(struct observation *observation, const struct ripple_model *model,
                       const struct spectrum *spectrum, double bandwidth_hz, double stretch)
{
    const size_t cells = model->header->sizes.cells;
    *observation =
        (struct observation){model, spectrum, ripple_model_band_end(model, 0, model->ripple_cells, bandwidth_hz),
                             .outline_end = ripple_model_band_end(model, model->ripple_cells, cells, bandwidth_hz)};
    const float takes = noise_in_takes(observation);
    for (size_t c = 0; c < cells; c++)
        observation->noises[c] = takes * model->cells[c].noise * (c < model->ripple_cells ? RIPPLE_NOISE_SHARE : 1);
    observation_read(observation, stretch);
}

void observation_narrow(struct observation *observation, double top_hz)
{
    observation->ripple_end = ripple_model_band_end(observation->model, 0, observation->ripple_end, top_hz);
    observation->outline_end = observation->model->ripple_cells;
}

static inline void measure_cell(struct observation *observation, size_t c)
{
    const struct ripple_model *model = observation->model;
    const float *values = observation->values + model->starts[c];
    const float energy = vector_dot(values, values, model->starts[c + 1] - model->starts[c]);
    observation->energies[c] = energy;
    observation->variances[c] =
        (energy + 2 * (model->cells[c].signal + observation->noises[c])) / ((float)model->shapes[c].width + 2);
}

VECTORISED void observation_read(struct observation *observation, double stretch)
{
    const struct ripple_model *model = observation->model;
    const size_t end =
        observation->outline_end > model->ripple_cells ? observation->outline_end : MAX(observation->ripple_end, 1);
    float raw[FEATURES];
    features_extract(observation->spectrum, stretch, model->shapes[end - 1].first + 1, raw);
    for (size_t c = 0; c < end; c++) {
        const size_t first = model->shapes[c].first;
        float *restrict values = observation->values + model->starts[c];
        for (size_t i = 0; i < model->shapes[c].width; i++)
            values[i] = (raw[first + i] - model->centre[first + i]) * model->scale[first + i];
        measure_cell(observation, c);
    }
    observation->stretch = stretch;
}

/* A cell is too short for the compiler's own vectors, whose lanes it would add up one by one. */
typedef float lanes __attribute__((vector_size(RIPPLE_LANES * sizeof(float))));

VECTORISED void observation_products(const struct observation *observation, size_t class_index,
                                     float *restrict products)
{
    const struct ripple_model *model = observation->model;
    const size_t cells = model->header->sizes.cells, dimensions = model->header->sizes.dimensions;
    const int16_t *mean = ripple_model_mean(model, class_index);
    float terms[RIPPLE_MOST_DIMENSIONS], sums[CELLS][RIPPLE_LANES];
    for (size_t d = 0; d < dimensions; d++)
        terms[d] = observation->values[d] * (float)mean[d];
    for (size_t c = 0; c < cells; c++) {
        lanes sum = {0}, more;
        for (size_t d = model->starts[c]; d < model->starts[c + 1]; d += RIPPLE_LANES) {
            memcpy(&more, terms + d, sizeof more);
            sum += more;
        }
        memcpy(sums[c], &sum, sizeof sum);
    }
    for (size_t c = 0; c < cells; c++) {
        const float *s = sums[c];
        products[c] = (((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))) * (1.F / RIPPLE_MEAN_UNIT);
    }
}

VECTORISED void observation_remove(struct observation *observation, size_t class_index)
{
    const struct ripple_model *model = observation->model;
    const int16_t *mean = ripple_model_mean(model, class_index);
    const float *energies = matrix_row(model->class_energies, class_index);
    float products[CELLS] = {0};
    observation_products(observation, class_index, products);
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const float gain = larger(products[c], 0) / (energies[c] + 1e-3F) / RIPPLE_MEAN_UNIT;
        for (size_t d = model->starts[c]; d < model->starts[c + 1]; d++)
            observation->values[d] -= gain * (float)mean[d];
        measure_cell(observation, c);
    }
    observation_narrow(observation, INFINITY);
}

float observation_depth(const struct observation *observation, size_t cell)
{
    const float room = observation->variances[cell] - observation->noises[cell];
    return sqrtf(smaller(larger(room / observation->model->cells[cell].signal, 1e-3F), 1));
}

void observation_pattern(const struct observation *observation, size_t class_index, float *pattern)
{
    const struct ripple_model *model = observation->model;
    float values[FEATURES] = {0};
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const int16_t *mean = ripple_model_mean(model, class_index) + model->starts[c];
        const float weight = observation_weight(observation, c) / RIPPLE_MEAN_UNIT;
        for (size_t i = 0, first = model->shapes[c].first; i < model->shapes[c].width; i++)
            values[first + i] = weight * (float)mean[i] * model->scale[first + i];
    }
    features_pattern(values, observation->stretch, pattern);
}

double observation_expected_nats(const struct observation *observation, size_t class_index)
{
    const struct ripple_model *model = observation->model;
    const float *unknowns = matrix_row(model->class_variances, class_index), takes = noise_in_takes(observation);
    double nats = 0;
    for (size_t c = 0; c < observation->outline_end; c++) {
        const float noise = takes * model->cells[c].noise;
        if (c < observation->ripple_end || c >= model->ripple_cells)
            nats += (double)model->shapes[c].width / 2 *
                    quick_log((model->cells[c].signal + noise) / (unknowns[c] + noise));
    }
    return nats;
}
