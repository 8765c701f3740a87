#include "core/signal/nmf.h"

#include "core/vector.h"

#include <math.h>

/* Added at each step, so that a weight or an atom can always come back, and never becomes a slow subnormal number. */
static const float LEAST_WEIGHT = 1e-12F;
static const float REACH_SIGMAS = 2.4F;
static const float INERTIA = 0.05F; /* holds the weight of an atom of which little has been observed */

float row_total(struct matrix loudness, size_t row)
{
    return vector_sum(matrix_row(loudness, row), loudness.cols);
}

static size_t first_in_reach(const struct fit *fit, size_t row)
{
    return row - MIN(row, fit->reach);
}

static size_t end_of_reach(const struct fit *fit, size_t row)
{
    return MIN(row + fit->reach + 1, fit->observed.rows);
}

/* The kernel is cut off at the ends of the spectrogram, and scaled up there so that each row still gets a mean. */
static void make_kernel(struct fit *fit, float deviation_rows)
{
    for (size_t i = 0; i <= 2 * fit->reach; i++)
        fit->kernel[i] = expf(-0.5F * powf(((float)i - (float)fit->reach) / deviation_rows, 2));
    for (size_t row = 0; row < fit->observed.rows; row++) {
        const size_t first = first_in_reach(fit, row), count = end_of_reach(fit, row) - first;
        const float *kernel = fit->kernel + fit->reach + first - row;
        fit->row_scale[row] = 1 / vector_sum(kernel, count);
        vector_add(fit->coverage + first, fit->row_scale[row], kernel, count);
    }
}

struct fit fit_new(struct pool *pool, struct matrix observed, struct matrix stationary, struct atoms transient_atoms,
                   size_t speech_atoms, float speech_rows)
{
    const size_t rows = observed.rows, bands = observed.cols, stack = transient_atoms.spectra.rows;
    struct fit fit = {.observed = observed, .stationary = stationary, .transient_atoms = transient_atoms};
    fit.reach = (size_t)(REACH_SIGMAS * speech_rows);
    fit.speech_atoms = matrix_new(pool, speech_atoms, bands);
    fit.speech_weights = matrix_new(pool, rows, speech_atoms);
    fit.smoothed = matrix_new(pool, rows, speech_atoms);
    fit.speech_gradient = matrix_new(pool, rows, speech_atoms);
    fit.transient_weights = matrix_new(pool, rows, transient_atoms.count);
    fit.stacked = matrix_new(pool, rows, stack);
    fit.atom_gradient = matrix_new(pool, MAX(stack, speech_atoms), bands);
    fit.speech = matrix_new(pool, rows, bands);
    fit.transient = matrix_new(pool, rows, bands);
    fit.misfit = matrix_new(pool, rows, bands);
    fit.openness = POOL_NEW(pool, float, rows);
    fit.row_scale = POOL_NEW(pool, float, rows);
    fit.coverage = POOL_NEW(pool, float, rows);
    fit.kernel = POOL_NEW(pool, float, 2 * fit.reach + 1);
    fit.visible = POOL_NEW(pool, float, stack);
    if (!pool->failed)
        make_kernel(&fit, speech_rows);
    return fit;
}

void fit_open(struct fit *fit, size_t row, float openness, float loudness)
{
    for (size_t k = 0; fit->openness[row] == 0 && k < fit->transient_atoms.count; k++)
        matrix_row(fit->transient_weights, row)[k] = loudness / (float)fit->transient_atoms.count;
    fit->openness[row] = larger(fit->openness[row], openness);
}

bool fit_reaches(const struct fit *fit, size_t row)
{
    for (size_t lag = 0; lag < fit->transient_atoms.length && lag <= row; lag++)
        if (fit->openness[row - lag] > 0)
            return true;
    return false;
}

/* Rows that transients reach. The others, often most, are left out of the products. */
struct run {
    size_t first, count;
};

static bool next_run(const struct fit *fit, struct run *run)
{
    const size_t rows = fit->observed.rows;
    for (run->first += run->count; run->first < rows && fit->openness[run->first] == 0;)
        run->first++;
    for (run->count = 0; run->first + run->count < rows && fit_reaches(fit, run->first + run->count);)
        run->count++;
    return run->count > 0;
}

static struct matrix in_run(struct matrix matrix, struct run run)
{
    return matrix_rows(matrix, run.first, run.count);
}

/* sum = sum_r kernel[r] rows[r], for the rows within reach of the given one. */
static inline void sum_in_reach(const struct fit *fit, struct matrix rows, size_t row, float *restrict sum)
{
    const size_t first = first_in_reach(fit, row), end = end_of_reach(fit, row);
    for (size_t k = 0; k + SPEECH_ATOM_UNIT <= rows.cols; k += SPEECH_ATOM_UNIT) {
        float lanes[SPEECH_ATOM_UNIT] = {0};
        for (size_t r = first; r < end; r++) {
            const float weight = fit->kernel[fit->reach + r - row], *values = matrix_row(rows, r) + k;
#pragma omp simd
            for (size_t i = 0; i < SPEECH_ATOM_UNIT; i++)
                lanes[i] += weight * values[i];
        }
        memcpy(sum + k, lanes, sizeof lanes);
    }
}

VECTORISED static void evaluate_speech(struct fit *fit)
{
    for (size_t row = 0; row < fit->observed.rows; row++) {
        sum_in_reach(fit, fit->speech_weights, row, matrix_row(fit->smoothed, row));
        vector_scale(matrix_row(fit->smoothed, row), fit->row_scale[row], fit->smoothed.cols);
    }
    matrix_multiply(1, fit->smoothed, AS_IS, fit->speech_atoms, AS_IS, 0, fit->speech);
}

/* The convolution is one product once each row holds the weights of the rows before it too. */
VECTORISED static void evaluate_transients(struct fit *fit, struct run run)
{
    const struct atoms atoms = fit->transient_atoms;
    for (size_t row = run.first; row < run.first + run.count; row++)
        for (size_t lag = 0; lag < atoms.length; lag++) {
            float *restrict stacked = matrix_row(fit->stacked, row) + lag * atoms.count;
            const float *weights = matrix_row(fit->transient_weights, row - MIN(lag, row)), exists = lag <= row;
            for (size_t k = 0; k < atoms.count; k++)
                stacked[k] = exists * weights[k];
        }
    matrix_multiply(1, in_run(fit->stacked, run), AS_IS, atoms.spectra, AS_IS, 0, in_run(fit->transient, run));
}

VECTORISED static void evaluate(struct fit *fit)
{
    if (fit->speech_atoms.rows)
        evaluate_speech(fit);
    for (struct run run = {0}; next_run(fit, &run);)
        evaluate_transients(fit, run);
    const float *observed = fit->observed.data, *stationary = fit->stationary.data;
    const float *speech = fit->speech.data, *transient = fit->transient.data;
    float *restrict misfit = fit->misfit.data;
    for (size_t i = 0, cells = fit->observed.rows * fit->observed.cols; i < cells; i++)
        misfit[i] = observed[i] / (stationary[i] + speech[i] + transient[i] + LEAST_WEIGHT);
}

VECTORISED static void improve_speech_weights(struct fit *fit)
{
    const size_t atoms = fit->speech_atoms.rows;
    matrix_multiply(1, fit->misfit, AS_IS, fit->speech_atoms, TRANSPOSED, 0, fit->speech_gradient);
    for (size_t row = 0; row < fit->observed.rows; row++)
        vector_scale(matrix_row(fit->speech_gradient, row), fit->row_scale[row], atoms);
    for (size_t row = 0; row < fit->observed.rows; row++) {
        float *weights = matrix_row(fit->speech_weights, row), *factors = fit->atom_gradient.data;
        const float scale = 1 / fit->coverage[row];
        sum_in_reach(fit, fit->speech_gradient, row, factors);
        for (size_t k = 0; k < atoms; k++)
            weights[k] = weights[k] * factors[k] * scale + LEAST_WEIGHT;
    }
}

/* How much of each atom lies within its first rows: near the end, the rest has not been observed yet. */
static void measure_visible(struct fit *fit)
{
    const struct atoms atoms = fit->transient_atoms;
    for (size_t i = 0; i < atoms.spectra.rows; i++)
        fit->visible[i] = (i < atoms.count ? INERTIA : fit->visible[i - atoms.count]) + row_total(atoms.spectra, i);
}

VECTORISED static void improve_transient_weights(struct fit *fit, struct run run)
{
    const struct atoms atoms = fit->transient_atoms;
    const size_t end = run.first + run.count;
    matrix_multiply(1, in_run(fit->misfit, run), AS_IS, atoms.spectra, TRANSPOSED, 0, in_run(fit->stacked, run));
    for (size_t row = run.first; row < end; row++) {
        if (fit->openness[row] == 0)
            continue;
        const size_t lags = MIN(atoms.length, end - row);
        float *weights = matrix_row(fit->transient_weights, row), *factors = matrix_row(fit->stacked, row);
        for (size_t lag = 1; lag < lags; lag++)
            vector_add(factors, 1, matrix_row(fit->stacked, row + lag) + lag * atoms.count, atoms.count);
        const float cost = 1 + fit->doubt_penalty * (1 - fit->openness[row]);
        const float *visible = fit->visible + (lags - 1) * atoms.count;
        for (size_t k = 0; k < atoms.count; k++)
            weights[k] = weights[k] * (factors[k] + INERTIA) / (cost * visible[k]) + LEAST_WEIGHT;
    }
}

void atoms_normalise(struct atoms atoms)
{
    for (size_t k = 0; k < atoms.count; k++) {
        float sum = 0;
        for (size_t lag = 0; lag < atoms.length; lag++)
            sum += row_total(atoms.spectra, lag * atoms.count + k);
        for (size_t lag = 0; lag < atoms.length; lag++)
            vector_scale(matrix_row(atoms.spectra, lag * atoms.count + k), 1 / sum, atoms.spectra.cols);
    }
}

static void scale_atoms(struct atoms atoms, const float *factors)
{
    for (size_t i = 0; i < atoms.spectra.rows * atoms.spectra.cols; i++)
        atoms.spectra.data[i] = (atoms.spectra.data[i] + LEAST_WEIGHT) * (factors[i] + LEAST_WEIGHT);
    atoms_normalise(atoms);
}

static void learn_speech(struct fit *fit)
{
    const struct matrix factors = matrix_rows(fit->atom_gradient, 0, fit->speech_atoms.rows);
    matrix_multiply(1, fit->smoothed, TRANSPOSED, fit->misfit, AS_IS, 0, factors);
    scale_atoms((struct atoms){factors.rows, 1, fit->speech_atoms}, factors.data);
}

static void learn_transients(struct fit *fit)
{
    const struct matrix factors = matrix_rows(fit->atom_gradient, 0, fit->stacked.cols);
    memset(factors.data, 0, factors.rows * factors.cols * sizeof(float));
    for (struct run run = {0}; next_run(fit, &run);)
        matrix_multiply(1, in_run(fit->stacked, run), TRANSPOSED, in_run(fit->misfit, run), AS_IS, 1, factors);
    scale_atoms(fit->transient_atoms, factors.data);
}

void fit_improve(struct fit *fit, size_t steps, enum fit_learning learning)
{
    measure_visible(fit);
    evaluate(fit);
    for (size_t step = 0; step < steps; step++) {
        if (fit->speech_atoms.rows)
            improve_speech_weights(fit);
        for (struct run run = {0}; next_run(fit, &run);)
            improve_transient_weights(fit, run);
        if (learning == LEARN_SPEECH)
            learn_speech(fit);
        evaluate(fit);
        if (learning == LEARN_TRANSIENTS) {
            learn_transients(fit);
            measure_visible(fit);
            evaluate(fit);
        }
    }
}

/* The last row stays as it is. */
static void shift_rows(struct matrix matrix)
{
    memmove(matrix.data, matrix_row(matrix, 1), (matrix.rows - 1) * matrix.cols * sizeof(float));
}

void fit_advance(struct fit *fit)
{
    const struct atoms atoms = fit->transient_atoms;
    const size_t rows = fit->observed.rows, bands = fit->observed.cols;
    /* What started in the first row rings on, and from now on counts as given. */
    for (size_t i = atoms.count; fit->openness[0] > 0 && i < atoms.spectra.rows; i++)
        vector_add(matrix_row(fit->stationary, i / atoms.count), fit->transient_weights.data[i % atoms.count],
                   matrix_row(atoms.spectra, i), bands);
    const struct matrix moving[] = {fit->observed,
                                    fit->stationary,
                                    fit->speech,
                                    fit->transient,
                                    fit->speech_weights,
                                    fit->transient_weights,
                                    matrix_view(fit->openness, rows, 1)};
    for (size_t i = 0; i < COUNT_OF(moving); i++)
        shift_rows(moving[i]);
    fit->openness[rows - 1] = 0;
    memset(matrix_row(fit->transient_weights, rows - 1), 0, atoms.count * sizeof(float));
    memset(matrix_row(fit->transient, rows - 1), 0, bands * sizeof(float));
}
