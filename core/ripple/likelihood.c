#include "core/ripple/likelihood.h"

#include "core/vector.h"

#include <math.h>

enum { BATCH = 512 };

/* How much of a clean sound's correlation with its class a noisy cell keeps. A fainter copy is not allowed for: mirror
 * images in a room share a few echoes, and would collect it. */
static const float FAINT[2] = {0.85F, 0.6F};

struct prior {
    float clean, faint, empty; /* the log shares of a clean cell, of each faint one and of an empty one */
    float noise_share;         /* of the takes' noise, of which the rest is their positioning errors */
};

/* The outline has the source's colour in it, so its cells are clean or useless, and nearly always all together. */
static const struct prior RIPPLE_PRIOR = {-1.2F, -1.27F, -2, 0.8F}, OUTLINE_PRIOR = {-0.03F, -1e6F, -3.5F, 1};

/* Of Student's distribution: a cell's variance is known well if it is clean, and loosely if it is a stranger's. */
static const float CLEAN_FREEDOM = 12, STRANGER_FREEDOM = 4;

/* A muffled source, or one that is off the circle, fits only up to some band. Each such belief costs these nats. */
static const float CUTOFF_COST = 5;
static const double LOWEST_CUTOFF_HZ = 800;

static const double LEAST_EXPECTED = 30; /* nats; so that next to nothing is no good fit where nothing is known */

VECTORISED size_t likelihood_scale(const struct ripple_model *model, const float *features, size_t cells,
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
    float width, signal;
    struct cell_power power;
    float clean_offset;   /* the log prior, less the stranger's log density */
    float faint_share[2]; /* of the sound's variance, that a fully known class explains */
    struct prior prior;
};

/* Of a clean sound of this length. A long one is given no more credit than a second, since thresholds are set for that
 * and its noise is by then mostly of other kinds. */
static float noise_of(const struct ripple_model *model, const struct hearing *hearing, size_t cell)
{
    return model->cells[cell].noise * (float)fmax(model->header->take_seconds / fmin(hearing->seconds, 1), 0.5);
}

static struct prior prior_of(struct cell cell)
{
    return cell.of_ripple ? RIPPLE_PRIOR : OUTLINE_PRIOR;
}

static float student_constant(float width, float freedom)
{
    int sign;
    return lgammaf_r((width + freedom) / 2, &sign) - lgammaf_r(freedom / 2, &sign) - width / 2 * logf(freedom / 2);
}

struct cell_power likelihood_cell_power(const struct ripple_model *model, const struct hearing *hearing, size_t cell,
                                        const float *in_cell)
{
    const struct ripple_cell *known = &model->cells[cell];
    const struct cell shape = features_cell(known->index);
    const float energy = vector_dot(in_cell, in_cell, shape.width);
    const float noise = prior_of(shape).noise_share * noise_of(model, hearing, cell);
    return (struct cell_power){energy, noise, (energy + 2 * (known->signal + noise)) / ((float)shape.width + 2)};
}

static struct cell_terms prepare(const struct ripple_model *model, const struct hearing *hearing, size_t c,
                                 const float *scaled)
{
    const struct cell cell = features_cell(model->cells[c].index);
    const struct cell_power power = likelihood_cell_power(model, hearing, c, scaled);
    const struct prior prior = prior_of(cell);
    const float n = (float)cell.width, signal = model->cells[c].signal, usual = signal + power.noise;
    const float stranger = student_constant(n, STRANGER_FREEDOM) - n / 2 * logf(usual) -
                           (n + STRANGER_FREEDOM) / 2 * log1pf(power.energy / (STRANGER_FREEDOM * usual));
    /* Energy well past the usual can only be noise. */
    const float share = signal * smaller(1 / usual, 1.5F / power.variance);
    return (struct cell_terms){n,
                               signal,
                               power,
                               .clean_offset = prior.clean + student_constant(n, CLEAN_FREEDOM) - stranger,
                               .faint_share = {FAINT[0] * FAINT[0] * share, FAINT[1] * FAINT[1] * share},
                               .prior = prior};
}

/* The log odds of x = depth mean + noise against a stranger of the same variance. */
static inline float faint_log_odds(struct cell_terms terms, float share, float product, float energy, float unknown)
{
    const float depth = sqrtf(share * terms.power.variance / terms.signal);
    const float left = 1 - share * larger(1 - unknown * (1 / terms.signal), 0);
    const float residual = terms.power.energy - 2 * depth * product + depth * depth * energy;
    return (terms.power.energy - residual / left) * (0.5F / terms.power.variance) - terms.width / 2 * quick_log(left);
}

/* ln(e^a + e^b) to within 0.06, and as smooth. */
static inline float either(float a, float b)
{
    const float closeness = larger(2.8F - fabsf(a - b), 0);
    return larger(a, b) + closeness * closeness * (1 / 11.2F);
}

VECTORISED static void add_cell(struct cell_terms terms, const float *restrict products, const float *restrict energies,
                                const float *restrict unknowns, size_t count, float *restrict evidence)
{
    const struct prior prior = terms.prior;
    for (size_t i = 0; i < count; i++) {
        const float variance = unknowns[i] + terms.power.noise;
        const float residual = larger(terms.power.energy - 2 * products[i] + energies[i], 0);
        const float clean = terms.clean_offset + CLEAN_FREEDOM / 2 * quick_log(variance) -
                            (terms.width + CLEAN_FREEDOM) / 2 * quick_log(variance + residual * (1 / CLEAN_FREEDOM));
        const float faint = faint_log_odds(terms, terms.faint_share[0], products[i], energies[i], unknowns[i]);
        const float fainter = faint_log_odds(terms, terms.faint_share[1], products[i], energies[i], unknowns[i]);
        evidence[i] += either(either(clean, prior.empty), prior.faint + either(faint, fainter));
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

static void weigh_cell(const struct ripple_model *model, const struct hearing *hearing, size_t c, size_t first,
                       const float *scaled, struct class_table table, float *evidence)
{
    const struct cell_terms terms = prepare(model, hearing, c, scaled + first);
    float products[BATCH];
    multiply(scaled + first, matrix_rows(table.means, first, (size_t)terms.width), products);
    add_cell(terms, products, matrix_row(table.energies, c), matrix_row(table.variances, c), table.means.cols,
             evidence);
}

/* sum = ln(e^sum + e^(other - cost)) */
VECTORISED static void allow_for(float *restrict sum, const float *restrict other, float cost, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] = either(sum[i], other[i] - cost);
}

static void weigh_batch(const struct ripple_model *model, const struct hearing *hearing, const float *scaled,
                        struct class_table table, float *evidence)
{
    const size_t count = table.means.cols;
    float outline[BATCH] = {0}, low_bands[BATCH], nothing[BATCH] = {0};
    memset(evidence, 0, count * sizeof *evidence);
    for (size_t i = 0; i < BATCH; i++)
        low_bands[i] = -1e6F;
    for (size_t c = 0, first = 0; c < model->header->sizes.cells; c++) {
        const struct cell cell = features_cell(model->cells[c].index);
        if (cell.top_hz <= hearing->bandwidth_hz) {
            if (cell.of_ripple && cell.delay == 0 && cell.top_hz > LOWEST_CUTOFF_HZ)
                allow_for(low_bands, evidence, CUTOFF_COST, count);
            weigh_cell(model, hearing, c, first, scaled, table, cell.of_ripple ? evidence : outline);
        }
        first += cell.width;
    }
    allow_for(evidence, low_bands, 0, count);
    allow_for(outline, nothing, 0, count); /* even odds that the source has another colour than the calibration's */
    for (size_t i = 0; i < count; i++)
        evidence[i] += outline[i] - (float)M_LN2;
}

void likelihood_evidence(const struct ripple_model *model, const struct hearing *hearing, const float *scaled,
                         struct class_table table, float *evidence)
{
    for (size_t at = 0; at < table.means.cols; at += BATCH) {
        const size_t count = MIN(BATCH, table.means.cols - at);
        const struct class_table batch = {matrix_cols(table.means, at, count), matrix_cols(table.energies, at, count),
                                          matrix_cols(table.variances, at, count)};
        weigh_batch(model, hearing, scaled, batch, evidence + at);
    }
}

double likelihood_expected(const struct ripple_model *model, const struct hearing *hearing, size_t class_index)
{
    double nats = 0;
    for (size_t c = 0; c < model->header->sizes.cells; c++) {
        const struct ripple_cell *known = &model->cells[c];
        const struct cell cell = features_cell(known->index);
        const double noise = noise_of(model, hearing, c),
                     left = matrix_row(model->class_variances, c)[class_index] + noise;
        if (cell.top_hz <= hearing->bandwidth_hz)
            nats += (double)cell.width / 2 * log((known->signal + noise) / left);
    }
    return fmax(nats, LEAST_EXPECTED);
}
