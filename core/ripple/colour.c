#include "core/ripple/colour.h"

#include "core/vector.h"

#include <math.h>

enum {
    DIMENSIONS = OUTLINE_CELLS * RIPPLE_LANES,
    CURVES = COLOUR_COSINES + COLOUR_HISSES,
    PADDED = DIMENSIONS + 2 * RIPPLE_LANES, /* with a dimension for each curve's prior */
};

/* Of the natural logarithm of power, for the slowest cosine across the band: about 4 dB. The quicker ones are smaller
 * in proportion. */
static const double USUAL_TILT = 1;

static const float HISS_SHARES[COLOUR_HISSES] = {0.01F, 0.1F, 1};

static void scale_outline(const struct ripple_model *model, const float *raw, float *curve)
{
    for (size_t c = model->ripple_cells; c < model->header->sizes.cells; c++)
        for (size_t i = 0, first = model->shapes[c].first; i < model->shapes[c].width; i++)
            curve[model->starts[c] - model->starts[model->ripple_cells] + i] = raw[first + i] * model->scale[first + i];
}

static void draw_cosine(const struct ripple_model *model, const struct features *features, double order, float *curve)
{
    struct spectrum spectrum = {0};
    for (size_t k = 0; k < SPECTRUM_BINS; k++)
        spectrum.outline[k] = (float)(USUAL_TILT / order * cos(M_PI * order * (double)k / SPECTRUM_BINS));
    float raw[FEATURES];
    features_extract(features, &spectrum, 0, FEATURES, raw);
    scale_outline(model, raw, curve);
}

static void draw_hiss(const struct ripple_model *model, const struct features *features, size_t class_index,
                      float share, float *curve)
{
    float clean[FEATURES], hissed[FEATURES];
    memcpy(clean, model->centre, sizeof clean);
    for (size_t c = model->ripple_cells; c < model->header->sizes.cells; c++)
        for (size_t i = 0, first = model->shapes[c].first; i < model->shapes[c].width; i++)
            clean[first + i] += (float)ripple_model_mean(model, class_index)[model->starts[c] + i] / RIPPLE_MEAN_UNIT /
                                larger(model->scale[first + i], 1e-3F);
    memcpy(hissed, clean, sizeof clean);
    features_add_hiss(features, share, hissed);
    vector_add(hissed, -1, clean, FEATURES);
    scale_outline(model, hissed, curve);
}

void colours_start(struct colours *colours, struct pool *pool, const struct ripple_model *model,
                   const struct features *features)
{
    if (ripple_model_is_reverberant(model))
        return;
    colours->cosines = matrix_new(pool, COLOUR_COSINES, DIMENSIONS);
    colours->hisses = matrix_new(pool, (size_t)COLOUR_HISSES * model->header->sizes.classes, DIMENSIONS);
    for (size_t j = 0; colours->cosines.data && j < COLOUR_COSINES; j++)
        draw_cosine(model, features, (double)j + 1, matrix_row(colours->cosines, j));
    for (size_t j = 0; colours->hisses.data && j < colours->hisses.rows; j++)
        draw_hiss(model, features, j / COLOUR_HISSES, HISS_SHARES[j % COLOUR_HISSES], matrix_row(colours->hisses, j));
}

/* The posterior of the weights, by Gram-Schmidt on the curves under the class's precisions, with the prior as one more
 * dimension for each. */
VECTORISED float colours_take_out(const struct colours *colours, const struct observation *observation,
                                  size_t class_index, float size, float *residuals)
{
    const struct ripple_model *model = observation->model;
    const size_t first = model->starts[model->ripple_cells];
    const int16_t *mean = ripple_model_mean(model, class_index);
    float rows[CURVES + 1][PADDED] = {0}, *left = rows[CURVES], variances[CELLS], weights[DIMENSIONS] = {0};
    for (size_t c = model->ripple_cells; c < observation->outline_end; c++) {
        variances[c] = matrix_row(model->class_variances, class_index)[c] + observation->noises[c];
        for (size_t d = model->starts[c]; d < model->starts[c + 1]; d++) {
            weights[d - first] = 1 / sqrtf(variances[c]);
            left[d - first] = weights[d - first] * (observation->values[d] - (float)mean[d] / RIPPLE_MEAN_UNIT);
        }
    }
    for (size_t j = 0; j < CURVES; j++) {
        const float *curve = j < COLOUR_COSINES
                                 ? matrix_row(colours->cosines, j)
                                 : matrix_row(colours->hisses, class_index * COLOUR_HISSES + j - COLOUR_COSINES);
        for (size_t d = 0; d < DIMENSIONS; d++)
            rows[j][d] = size * weights[d] * curve[d];
    }
    float cost = 0;
    for (size_t j = 0; j < CURVES; j++) {
        rows[j][DIMENSIONS + j] = 1;
        const float energy = vector_dot(rows[j], rows[j], COUNT_OF(rows[j]));
        for (size_t later = j + 1; later <= CURVES; later++)
            vector_add(rows[later], -vector_dot(rows[later], rows[j], COUNT_OF(rows[j])) / energy, rows[j],
                       COUNT_OF(rows[j]));
        cost += quick_log(energy) / 2;
    }
    for (size_t c = model->ripple_cells; c < observation->outline_end; c++) {
        const float *in_cell = left + model->starts[c] - first;
        residuals[c] = variances[c] * vector_dot(in_cell, in_cell, model->shapes[c].width);
    }
    return cost + vector_dot(left + DIMENSIONS, left + DIMENSIONS, CURVES) / 2;
}
