#include "core/azimuth/likelihood.h"

#include "core/vector.h"

#include <math.h>

enum { BATCH = 512 };

/* How much of a clean sound's correlation with its class a noisy cell keeps. A fainter copy is not allowed for: mirror
 * images in a room share a few echoes, and would collect it. */
static const float FAINT[2] = {0.85F, 0.6F};

struct prior {
    float clean, faint, empty; /* the shares of a clean cell, of each faint one and of an empty one */
    float freedom;             /* of Student's distribution, for a clean cell: how well its variance is known */
    float noise_share;         /* of the takes' noise, of which the rest is their positioning errors */
};

/* The outline has the source's colour in it, so its cells are clean or useless, and nearly always all together. */
static const struct prior RIPPLE_PRIOR = {0.3F, 0.28F, 0.14F, 12, 0.8F}, OUTLINE_PRIOR = {0.97F, 0, 0.03F, 4, 1};
static const float STRANGER_FREEDOM = 4;

struct class_table class_table_new(struct pool *pool, const struct model *model, size_t classes)
{
    const struct model_sizes sizes = model->header->sizes;
    return (struct class_table){matrix_new(pool, sizes.dimensions, classes), matrix_new(pool, sizes.cells, classes),
                                matrix_new(pool, sizes.cells, classes)};
}

VECTORISED static void copy_run(struct class_table table, size_t column, const struct model *model, size_t first,
                                size_t stride, size_t count)
{
    for (size_t d = 0; d < table.means.rows; d++) {
        const int16_t *from = model->class_means + d * model->header->sizes.classes + first;
        float *to = matrix_row(table.means, d) + column;
        for (size_t i = 0; i < count; i++)
            to[i] = (float)from[i * stride] / MODEL_MEAN_UNIT;
    }
    for (size_t c = 0; c < table.energies.rows; c++)
        for (size_t i = 0; i < count; i++) {
            matrix_row(table.energies, c)[column + i] = matrix_row(model->class_energies, c)[first + i * stride];
            matrix_row(table.variances, c)[column + i] = matrix_row(model->class_variances, c)[first + i * stride];
        }
}

struct class_table class_table_fill(struct class_table table, const struct model *model, size_t first, size_t stride,
                                    size_t count)
{
    const size_t classes = model->header->sizes.classes;
    const size_t before_end = MIN(count, (classes - first + stride - 1) / stride);
    table = (struct class_table){matrix_view(table.means.data, table.means.rows, count),
                                 matrix_view(table.energies.data, table.energies.rows, count),
                                 matrix_view(table.variances.data, table.variances.rows, count)};
    copy_run(table, 0, model, first, stride, before_end);
    if (before_end < count)
        copy_run(table, before_end, model, first + before_end * stride - classes, stride, count - before_end);
    return table;
}

VECTORISED size_t likelihood_scale(const struct model *model, const float *features, size_t cells,
                                   float *restrict scaled)
{
    size_t dimensions = 0;
    for (size_t c = 0; c < cells; c++) {
        const struct cell cell = features_cell(model->cells[c].index);
        for (size_t i = cell.first; i < cell.first + cell.width; i++)
            scaled[dimensions++] = (features[i] - model->centre[i]) * model->scale[i];
    }
    return dimensions;
}

/* What one cell of one sound brings to every class. */
struct cell_terms {
    float width, energy; /* n, and the sound's squared length */
    float signal, noise;
    float variance;       /* of the sound's features, as a stranger's */
    float clean_offset;   /* the log prior, less the stranger's log density */
    float faint_share[2]; /* of that variance which a fully known class explains */
    struct prior prior;
};

static float student_constant(float width, float freedom)
{
    int sign;
    return lgammaf_r((width + freedom) / 2, &sign) - lgammaf_r(freedom / 2, &sign) - width / 2 * logf(freedom / 2);
}

static struct cell_terms prepare(const struct model *model, const struct hearing *hearing, size_t c,
                                 const float *scaled)
{
    const struct cell cell = features_cell(model->cells[c].index);
    const float n = (float)cell.width, energy = vector_dot(scaled, scaled, cell.width), signal = model->cells[c].signal;
    const struct prior prior = cell.of_ripple ? RIPPLE_PRIOR : OUTLINE_PRIOR;
    const float noise =
        prior.noise_share * model->cells[c].noise * (float)fmax(1, model->header->take_seconds / hearing->seconds);
    const float usual = signal + noise, variance = (energy + 2 * usual) / (n + 2);
    const float stranger = student_constant(n, STRANGER_FREEDOM) - n / 2 * logf(usual) -
                           (n + STRANGER_FREEDOM) / 2 * log1pf(energy / (STRANGER_FREEDOM * usual));
    /* Energy well past the usual can only be noise. */
    const float share = signal * smaller(1 / usual, 1.5F / variance);
    return (struct cell_terms){n,
                               energy,
                               signal,
                               noise,
                               variance,
                               .clean_offset = logf(prior.clean) + student_constant(n, prior.freedom) - stranger,
                               .faint_share = {FAINT[0] * FAINT[0] * share, FAINT[1] * FAINT[1] * share},
                               .prior = prior};
}

/* The log odds of x = depth mean + noise against a stranger of the same variance. */
static inline float faint_log_odds(struct cell_terms terms, float share, float product, float energy, float unknown)
{
    const float depth = sqrtf(share * terms.variance / terms.signal);
    const float left = 1 - share * larger(1 - unknown / terms.signal, 0);
    const float residual = terms.energy - 2 * depth * product + depth * depth * energy;
    return (terms.energy - residual / left) / (2 * terms.variance) - terms.width / 2 * quick_log(left);
}

VECTORISED static void add_cell(struct cell_terms terms, const float *restrict products, const float *restrict energies,
                                const float *restrict unknowns, size_t count, float *restrict evidence)
{
    for (size_t i = 0; i < count; i++) {
        const float variance = unknowns[i] + terms.noise;
        const float residual = larger(terms.energy - 2 * products[i] + energies[i], 0);
        const float clean =
            terms.clean_offset - terms.width / 2 * quick_log(variance) -
            (terms.width + terms.prior.freedom) / 2 * quick_log(1 + residual / (terms.prior.freedom * variance));
        const float faint = faint_log_odds(terms, terms.faint_share[0], products[i], energies[i], unknowns[i]);
        const float fainter = faint_log_odds(terms, terms.faint_share[1], products[i], energies[i], unknowns[i]);
        const float top = larger(clean, terms.prior.faint > 0 ? larger(larger(faint, fainter), 0) : 0);
        /* Terms are held above -60, since a product with a smaller one would be denormal, and slow. */
        const float odds =
            quick_exp(larger(clean - top, -60)) + terms.prior.empty * quick_exp(larger(-top, -60)) +
            terms.prior.faint * (quick_exp(larger(faint - top, -60)) + quick_exp(larger(fainter - top, -60)));
        evidence[i] += top + quick_log(odds);
    }
}

/* products = scaled' means. Four rows at a time, so that the sums stay in registers. */
VECTORISED static void multiply(const float *scaled, struct matrix means, float *restrict products)
{
    memset(products, 0, means.cols * sizeof *products);
    size_t d = 0;
    for (; d + 4 <= means.rows; d += 4) {
        const float *row = matrix_row(means, d);
        const size_t stride = means.stride;
        for (size_t i = 0; i < means.cols; i++)
            products[i] += scaled[d] * row[i] + scaled[d + 1] * row[stride + i] + scaled[d + 2] * row[2 * stride + i] +
                           scaled[d + 3] * row[3 * stride + i];
    }
    for (; d < means.rows; d++)
        vector_add(products, scaled[d], matrix_row(means, d), means.cols);
}

static void add_curve(const struct model *model, const struct hearing *hearing, const float *scaled,
                      struct class_table table, bool ripple, float *evidence)
{
    const size_t classes = table.means.cols;
    for (size_t c = 0, first = 0; c < model->header->sizes.cells; c++) {
        const struct cell cell = features_cell(model->cells[c].index);
        if (cell.of_ripple == ripple && cell.top_hz <= hearing->bandwidth_hz) {
            const struct cell_terms terms = prepare(model, hearing, c, scaled + first);
            for (size_t at = 0; at < classes; at += BATCH) {
                float products[BATCH];
                const size_t count = MIN(BATCH, classes - at);
                multiply(scaled + first, matrix_cols(matrix_rows(table.means, first, cell.width), at, count), products);
                add_cell(terms, products, matrix_row(table.energies, c) + at, matrix_row(table.variances, c) + at,
                         count, evidence + at);
            }
        }
        first += cell.width;
    }
}

void likelihood_evidence(const struct model *model, const struct hearing *hearing, const float *scaled,
                         struct class_table table, float *evidence)
{
    memset(evidence, 0, table.means.cols * sizeof *evidence);
    add_curve(model, hearing, scaled, table, false, evidence);
    /* Even odds that the source has another colour than the calibration's, which voids the whole outline. */
    for (size_t i = 0; i < table.means.cols; i++)
        evidence[i] = larger(evidence[i], 0) + quick_log((1 + quick_exp(-fabsf(evidence[i]))) / 2);
    add_curve(model, hearing, scaled, table, true, evidence);
}

double likelihood_expected(const struct model *model, const struct hearing *hearing, size_t class_index)
{
    double nats = 0;
    for (size_t c = 0; c < model->header->sizes.cells; c++) {
        const struct model_cell *known = &model->cells[c];
        const struct cell cell = features_cell(known->index);
        const double left = matrix_row(model->class_variances, c)[class_index] + known->noise;
        if (cell.top_hz <= hearing->bandwidth_hz)
            nats += (double)cell.width / 2 * log((known->signal + known->noise) / left);
    }
    return fmax(nats, 1);
}
