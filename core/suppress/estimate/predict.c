#include "core/suppress/estimate/predict.h"

#include "core/dense.h"
#include "core/vector.h"

#include <math.h>

enum { MOST_UNKNOWNS = 2 * MOST_PREDICTORS };

static const float REDUNDANCY = 3.0F;       /* cells overlap, so that it takes this many to make one observation */
static const float LEAST_TRANSIENT = 0.01F; /* of the rest of a band, for it to be worth the work */
static const float RHO_STEP = 0.4F;         /* the factor from each value that is tried to the next */
static const size_t RHOS = 4;

struct predictor predictor_new(struct pool *pool, size_t most_cells)
{
    struct predictor predictor = {.plain = matrix_new(pool, MOST_UNKNOWNS + 1, 2 * most_cells)};
    predictor.whitened = matrix_new(pool, MOST_UNKNOWNS + 1, 2 * most_cells);
    predictor.other = POOL_NEW(pool, float, 2 * most_cells);
    predictor.transient = POOL_NEW(pool, float, 2 * most_cells);
    return predictor;
}

/* Lays out the cells as real vectors, with the real parts first. */
static void gather(struct matrix complex_cells, float *cells)
{
    const size_t bins = complex_cells.cols / 2, count = complex_cells.rows * bins;
    for (size_t row = 0; row < complex_cells.rows; row++)
        for (size_t k = 0; k < bins; k++) {
            cells[row * bins + k] = matrix_row(complex_cells, row)[2 * k];
            cells[count + row * bins + k] = matrix_row(complex_cells, row)[2 * k + 1];
        }
}

/* Scales the sources so that weights of unit variance would explain the whole transient. */
static void gather_sources(struct matrix spectra, size_t rows, float transient_energy, struct matrix plain)
{
    const size_t sources = plain.rows / 2, cells = plain.cols / 2;
    for (size_t j = 0; j < sources; j++) {
        float *source = matrix_row(plain, 2 * j + 1), *turned = matrix_row(plain, 2 * j + 2);
        gather(matrix_rows(spectra, (j + 1) * rows, rows), source);
        const float energy = larger(vector_dot(source, source, 2 * cells), 1e-9F * transient_energy);
        vector_scale(source, sqrtf(transient_energy / (float)sources / energy), 2 * cells);
        for (size_t i = 0; i < cells; i++) {
            turned[i] = -source[cells + i];
            turned[cells + i] = source[i];
        }
    }
}

/* Whitens the rows of plain, and returns the sum of the logarithms of the variances. */
VECTORISED static float whiten(const struct predictor *predictor, float rho, struct matrix plain,
                               struct matrix whitened)
{
    const size_t cells = plain.cols / 2;
    float log_variances = 0, *scale = whitened.data;
#pragma omp simd reduction(+ : log_variances)
    for (size_t i = 0; i < cells; i++) {
        const float variance = REDUNDANCY * (predictor->other[i] + rho * predictor->transient[i]);
        scale[i] = scale[cells + i] = 1 / sqrtf(variance);
        log_variances += quick_log(variance);
    }
    for (size_t row = plain.rows; row-- > 0;) /* the scales are overwritten last */
        for (size_t i = 0; i < plain.cols; i++)
            matrix_row(whitened, row)[i] = matrix_row(plain, row)[i] * scale[i];
    return log_variances;
}

/* The products of all pairs of rows. Turning both of two sources by i changes nothing, so few must be summed. */
VECTORISED static void multiply_rows(struct matrix rows, float *products)
{
    const size_t size = rows.rows;
    for (size_t j = 0; j < size; j++)
        products[j] = products[j * size] = vector_dot(rows.data, matrix_row(rows, j), rows.cols);
    for (size_t i = 1; i < size; i += 2)
        for (size_t j = i; j < size; j += 2) {
            const float real = vector_dot(matrix_row(rows, i), matrix_row(rows, j), rows.cols);
            const float imaginary = i == j ? 0 : vector_dot(matrix_row(rows, i), matrix_row(rows, j + 1), rows.cols);
            products[i * size + j] = products[j * size + i] = real;
            products[(i + 1) * size + j + 1] = products[(j + 1) * size + i + 1] = real;
            products[i * size + j + 1] = products[(j + 1) * size + i] = imaginary;
            products[(i + 1) * size + j] = products[j * size + i + 1] = -imaginary;
        }
}

/* The log likelihood of rho, and the weights that go with it. */
static double weigh(const struct predictor *predictor, float rho, struct matrix plain, double *weights)
{
    const size_t unknowns = plain.rows - 1;
    const struct matrix whitened = matrix_view(predictor->whitened.data, plain.rows, plain.cols);
    const double log_variances = whiten(predictor, rho, plain, whitened);
    float products[(MOST_UNKNOWNS + 1) * (MOST_UNKNOWNS + 1)] = {0};
    multiply_rows(whitened, products);
    double normal[MOST_UNKNOWNS * MOST_UNKNOWNS], likelihood = -log_variances / REDUNDANCY - products[0];
    for (size_t i = 0; i < unknowns; i++) {
        weights[i] = (1 - rho) * products[i + 1];
        for (size_t j = 0; j < unknowns; j++)
            normal[i * unknowns + j] = (1 - rho) * products[(i + 1) * plain.rows + j + 1] + (i == j);
    }
    struct error singular; /* rounding has made equal sources look worse than equal: this rho is passed over */
    if (unknowns && !dense_solve(normal, unknowns, weights, 1, &singular))
        return -INFINITY;
    for (size_t i = 0; i < unknowns; i++)
        likelihood += weights[i] * products[i + 1] - log(normal[i * unknowns + i]);
    return likelihood;
}

static void choose_weights(const struct predictor *predictor, struct matrix plain, double *weights)
{
    double best = weigh(predictor, 1, matrix_rows(plain, 0, 1), weights), tried[MOST_UNKNOWNS];
    float rho = 1;
    for (size_t step = 0; step < RHOS; step++) {
        rho *= RHO_STEP;
        const double likelihood = weigh(predictor, rho, plain, tried);
        if (!(likelihood > best))
            return;
        best = likelihood;
        memcpy(weights, tried, (plain.rows - 1) * sizeof *weights);
    }
}

void predict_band(struct predictor *predictor, struct matrix spectra, struct matrix other, struct matrix transient)
{
    const size_t rows = other.rows, bins = other.cols, cells = rows * bins, sources = spectra.rows / rows - 1;
    const struct matrix plain = matrix_view(predictor->plain.data, 2 * sources + 1, 2 * cells);
    for (size_t row = 0; row < rows; row++) {
        memcpy(predictor->other + row * bins, matrix_row(other, row), bins * sizeof(float));
        memcpy(predictor->transient + row * bins, matrix_row(transient, row), bins * sizeof(float));
    }
    const float transient_energy = vector_sum(predictor->transient, cells);
    double weights[MOST_UNKNOWNS] = {0};
    if (transient_energy > LEAST_TRANSIENT * vector_sum(predictor->other, cells)) {
        gather(matrix_rows(spectra, 0, rows), plain.data);
        gather_sources(spectra, rows, transient_energy, plain);
        choose_weights(predictor, plain, weights);
    }
    memset(plain.data, 0, plain.cols * sizeof(float));
    for (size_t i = 0; i < 2 * sources; i++)
        if (weights[i] != 0)
            vector_add(plain.data, (float)weights[i], matrix_row(plain, i + 1), plain.cols);
    for (size_t row = 0; row < rows; row++)
        for (size_t k = 0; k < bins; k++) {
            matrix_row(spectra, row)[2 * k] = plain.data[row * bins + k];
            matrix_row(spectra, row)[2 * k + 1] = plain.data[cells + row * bins + k];
        }
}
