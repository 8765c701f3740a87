#include "core/ripple/twin.h"

#include "core/ripple/scan.h"
#include "core/vector.h"

#include <math.h>

/* In widths of the coherence at 1 Hz: twice the half metre by which a microphone can move and still be matched. */
static const double REACH = 1. / 130;

/* Lower bands are few and slow, and a voice's harmonics meet them by chance. */
static const double LOWEST_HZ = 1200;

/* Standard errors. Chance reaches this at one of the hundred places in reach for one sound in a thousand. */
static const float LEAST_DEVIATIONS = 4.2F;

/* Of the match's own correlation. A source a little off the circle leaves less than this at its mirror images. */
static const float LEAST_SHARE = 0.27F;

/* The twin is as faint in one band as in another, so all are correlated together. */
static inline float deviations(const struct observation *rest, const float *weights, size_t class_index)
{
    const float *energies = matrix_row(rest->model->class_energies, class_index);
    float products[CELLS] = {0}, sum = 0, variance = 1e-9F;
    observation_products(rest, class_index, products);
#pragma omp simd reduction(+ : sum, variance)
    for (size_t c = 0; c < rest->ripple_end; c++) {
        sum += weights[c] * products[c];
        variance += weights[c] * weights[c] * rest->variances[c] * energies[c];
    }
    return sum / sqrtf(variance);
}

VECTORISED bool twin_find(const struct observation *sound, const struct observation *rest, size_t class_index,
                          size_t *twin)
{
    const struct ripple_model *model = rest->model;
    float weights[CELLS] = {0}, most = 0;
    for (size_t c = 0; c < rest->ripple_end; c++)
        weights[c] = model->shapes[c].top_hz > LOWEST_HZ ? observation_depth(rest, c) / rest->variances[c] : 0;
    const double nearest_deg = scan_reach_deg(model, class_index);
    const double farthest_deg = REACH * model->classes[class_index].coherent_deg_hz;
    for (size_t i = 0; i < model->header->sizes.classes; i += 2) {
        const double apart_deg = ripple_model_apart_deg(model, i, class_index);
        const float found = apart_deg > nearest_deg && apart_deg < farthest_deg ? deviations(rest, weights, i) : 0;
        if (found > most) {
            most = found;
            *twin = i;
        }
    }
    return most > larger(LEAST_DEVIATIONS, LEAST_SHARE * deviations(sound, weights, class_index));
}
