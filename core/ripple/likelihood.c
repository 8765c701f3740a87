#include "core/ripple/likelihood.h"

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

static void draw_cosine(const struct ripple_model *model, double order, float *curve)
{
    struct spectrum spectrum = {0};
    for (size_t k = 0; k < SPECTRUM_BINS; k++)
        spectrum.outline[k] = (float)(USUAL_TILT / order * cos(M_PI * order * (double)k / SPECTRUM_BINS));
    float raw[FEATURES];
    features_extract(&spectrum, 0, FEATURES, raw);
    scale_outline(model, raw, curve);
}

static void draw_hiss(const struct ripple_model *model, size_t class_index, float share, float *curve)
{
    float clean[FEATURES], hissed[FEATURES];
    memcpy(clean, model->centre, sizeof clean);
    for (size_t c = model->ripple_cells; c < model->header->sizes.cells; c++)
        for (size_t i = 0, first = model->shapes[c].first; i < model->shapes[c].width; i++)
            clean[first + i] += (float)ripple_model_mean(model, class_index)[model->starts[c] + i] / RIPPLE_MEAN_UNIT /
                                larger(model->scale[first + i], 1e-3F);
    memcpy(hissed, clean, sizeof clean);
    features_add_hiss(share, hissed);
    vector_add(hissed, -1, clean, FEATURES);
    scale_outline(model, hissed, curve);
}

void colours_start(struct colours *colours, struct pool *pool, const struct ripple_model *model)
{
    if (ripple_model_is_reverberant(model))
        return;
    colours->cosines = matrix_new(pool, COLOUR_COSINES, DIMENSIONS);
    colours->hisses = matrix_new(pool, (size_t)COLOUR_HISSES * model->header->sizes.classes, DIMENSIONS);
    for (size_t j = 0; colours->cosines.data && j < COLOUR_COSINES; j++)
        draw_cosine(model, (double)j + 1, matrix_row(colours->cosines, j));
    for (size_t j = 0; colours->hisses.data && j < colours->hisses.rows; j++)
        draw_hiss(model, j / COLOUR_HISSES, HISS_SHARES[j % COLOUR_HISSES], matrix_row(colours->hisses, j));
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

/* How much of a clean sound's correlation with its class a noisy cell keeps. A fainter copy is not allowed for: mirror
 * images in a room share a few echoes, and would collect it. */
static const float FAINT[2] = {0.85F, 0.6F};

/* The log shares of a clean cell of the ripple, of each faint one and of an empty one. */
static const float CLEAN_PRIOR = -1.2F, FAINT_PRIOR = -1.27F, EMPTY_PRIOR = -2;

/* The log shares of sound and of spoilt cells, where they are nearly always clean together: in the outline, and in the
 * ripple of a sound like the calibration's own. */
static const float SOUND_PRIOR = -0.03F, SPOILT_PRIOR = -3.5F;

/* Of Student's distribution: a cell's variance is known well if it is clean, and loosely if it is a stranger's. */
static const float CLEAN_FREEDOM = 12, STRANGER_FREEDOM = 4;

/* A muffled source, or one that is off the circle, fits only up to some band. Each such belief costs these nats. */
static const float CUTOFF_COST = 5;
static const double LOWEST_CUTOFF_HZ = 800;

/* Under a belief in large colours alone, a slight one would be dearer than a wrong direction. */
static const float COLOUR_SIZES[] = {0.25F, 1};

static const float NEVER = -1e6F;

static float student_constant(float width, float freedom)
{
    int sign;
    return lgammaf_r((width + freedom) / 2, &sign) - lgammaf_r(freedom / 2, &sign) - width / 2 * logf(freedom / 2);
}

/* The rest of Student's log density, for width values of this variance and squared length. */
static inline float student_density(float width, float freedom, float variance, float energy)
{
    return freedom / 2 * quick_log(variance) - (width + freedom) / 2 * quick_log(variance + energy * (1 / freedom));
}

/* ln(e^a + e^b) to within 0.06, and as smooth. Every choice between beliefs about a sound goes through this. */
static inline float either(float a, float b)
{
    const float closeness = larger(2.8F - fabsf(a - b), 0);
    return larger(a, b) + closeness * closeness * (1 / 11.2F);
}

void likelihood_start(struct likelihood *likelihood, struct pool *pool, const struct ripple_model *model)
{
    colours_start(&likelihood->colours, pool, model);
    for (size_t c = 0; c < model->header->sizes.cells; c++) {
        const float width = likelihood->widths[c] = (float)model->shapes[c].width;
        likelihood->signals[c] = model->cells[c].signal;
        likelihood->constants[c] = student_constant(width, CLEAN_FREEDOM) - student_constant(width, STRANGER_FREEDOM);
    }
}

VECTORISED void likelihood_observe(struct likelihood *restrict likelihood, const struct observation *observation)
{
    likelihood->observation = observation;
    for (size_t c = 0; c < observation->outline_end; c++) {
        const float usual = likelihood->signals[c] + observation->noises[c];
        likelihood->clean_offsets[c] =
            likelihood->constants[c] -
            student_density(likelihood->widths[c], STRANGER_FREEDOM, usual, observation->energies[c]);
        /* Energy well past the usual can only be noise. */
        likelihood->shares[c] = likelihood->signals[c] / larger(usual, observation->variances[c] * (1 / 1.5F));
    }
    float stranger = 0;
#pragma omp simd reduction(+ : stranger)
    for (size_t c = 0; c < observation->ripple_end; c++)
        stranger += either(SPOILT_PRIOR, SOUND_PRIOR + likelihood->clean_offsets[c] +
                                             student_density(likelihood->widths[c], CLEAN_FREEDOM,
                                                             likelihood->signals[c] + observation->noises[c],
                                                             observation->energies[c]));
    const float share = observation->spectrum->steady ? (float)observation->model->header->clean_share : 0;
    likelihood->mixed_prior = logf(1 - share);
    likelihood->all_clean_prior = share > 0 ? logf(share) - larger(stranger, 0) : NEVER;
}

/* A class against the sound, cell by cell. */
struct comparison {
    const float *energies, *unknowns;
    float products[CELLS], residuals[CELLS];
};

static inline float clean_log_odds(const struct likelihood *likelihood, const struct comparison *with, size_t c)
{
    const float variance = with->unknowns[c] + likelihood->observation->noises[c];
    return likelihood->clean_offsets[c] +
           student_density(likelihood->widths[c], CLEAN_FREEDOM, variance, larger(with->residuals[c], 0));
}

/* The log odds of sound = depth mean + noise, against a stranger of the same variance. */
static inline float faint_log_odds(const struct likelihood *likelihood, const struct comparison *with, size_t c,
                                   float faint)
{
    const float energy = likelihood->observation->energies[c], variance = likelihood->observation->variances[c];
    const float share = faint * faint * likelihood->shares[c], per_signal = 1 / likelihood->signals[c];
    const float depth = sqrtf(share * variance * per_signal);
    const float left = 1 - share * larger(1 - with->unknowns[c] * per_signal, 0);
    const float residual = energy - 2 * depth * with->products[c] + depth * depth * with->energies[c];
    return (energy - residual / left) * (0.5F / variance) - likelihood->widths[c] / 2 * quick_log(left);
}

/* Adds the cells up, to the top band or to any at which the source may have been cut off. */
static inline float sum_bands(const struct observation *observation, const float *of_cell)
{
    const struct cell *shapes = observation->model->shapes;
    float sum = 0, cut_off = NEVER;
    for (size_t c = 0; c < observation->ripple_end; c++) {
        if (shapes[c].delay == 0 && shapes[c].top_hz > LOWEST_CUTOFF_HZ)
            cut_off = either(cut_off, sum - CUTOFF_COST);
        sum += of_cell[c];
    }
    return either(sum, cut_off);
}

/* Cells that each choose their own depth cannot tell a clean sound beside a cloud from a faint one at it, and draw it
 * to the cloud. So the belief that all of them are clean is weighed too. */
VECTORISED static float ripple_evidence(const struct likelihood *likelihood, const struct comparison *with)
{
    const struct observation *observation = likelihood->observation;
    float mixed[CELLS], all_clean[CELLS];
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const float clean = clean_log_odds(likelihood, with, c);
        const float faint =
            either(faint_log_odds(likelihood, with, c, FAINT[0]), faint_log_odds(likelihood, with, c, FAINT[1]));
        mixed[c] = either(either(CLEAN_PRIOR + clean, EMPTY_PRIOR), FAINT_PRIOR + faint);
        all_clean[c] = either(SOUND_PRIOR + clean, SPOILT_PRIOR + mixed[c]);
    }
    return either(likelihood->mixed_prior + sum_bands(observation, mixed),
                  likelihood->all_clean_prior + vector_sum(all_clean, observation->ripple_end));
}

static inline float sum_outline(const struct likelihood *likelihood, const struct comparison *with)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t c = likelihood->observation->model->ripple_cells; c < likelihood->observation->outline_end; c++)
        sum += either(SOUND_PRIOR + clean_log_odds(likelihood, with, c), SPOILT_PRIOR);
    return sum;
}

/* The outline has the source's colour in it. The odds are even that this is the calibration's, or that the outline is
 * useless. Without echoes it is all that there is, and one direction under a slight colour must not pass for another.
 */
static inline float outline_evidence(const struct likelihood *likelihood, size_t class_index, struct comparison *with)
{
    const struct observation *observation = likelihood->observation;
    float evidence = either(sum_outline(likelihood, with), 0);
    const bool may_be_coloured = !ripple_model_is_reverberant(observation->model) && observation->spectrum->steady;
    for (size_t i = 0; may_be_coloured && i < COUNT_OF(COLOUR_SIZES); i++) {
        const float cost =
            colours_take_out(&likelihood->colours, observation, class_index, COLOUR_SIZES[i], with->residuals);
        evidence = either(evidence, sum_outline(likelihood, with) - cost);
    }
    return evidence - (float)M_LN2;
}

VECTORISED float likelihood_evidence(const struct likelihood *likelihood, size_t class_index)
{
    const struct observation *observation = likelihood->observation;
    struct comparison with;
    with.energies = matrix_row(observation->model->class_energies, class_index);
    with.unknowns = matrix_row(observation->model->class_variances, class_index);
    observation_products(observation, class_index, with.products);
    for (size_t c = 0; c < observation->outline_end; c++)
        with.residuals[c] = observation->energies[c] - 2 * with.products[c] + with.energies[c];
    const float ripple = ripple_evidence(likelihood, &with);
    return ripple + outline_evidence(likelihood, class_index, &with);
}
