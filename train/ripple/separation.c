#include "train/ripple/separation.h"

#include "core/ripple/coherence.h"
#include "core/vector.h"

#include <math.h>

enum { LENGTHS = 48, BATCH = 8 };

static const double SHORTEST_M = 0.001, LONGEST_M = 0.5;

/* The earliest echoes are few, and how fast they change depends on the direction, which the later ones average out. */
static const double EARLY_TRUST = 0.3;

/* Nats, for the beliefs that one of two clouds has noise in a cell, and that it has any. */
static const float NOISY_CELL_COST = 1, NOISY_PAIR_COST = 10;

/* For two clouds a and b that correlate by r in a cell of n features, each of variance T, the log odds against
 * independence are  -n/2 ln(1 - r^2) + (r a.b - r^2 (a.a + b.b) / 2) / (T (1 - r^2)),  which is linear in the products.
 */
struct length_odds {
    struct matrix of_product; /* LENGTHS x cells */
    struct matrix of_cloud;   /* LENGTHS x clouds: the terms in a.a, and half of the constant */
    struct matrix products;   /* cells x (BATCH clouds) */
    struct matrix sums;       /* LENGTHS x (BATCH clouds) */
};

static double length_at(double step)
{
    return SHORTEST_M * pow(LONGEST_M / SHORTEST_M, step / (LENGTHS - 1));
}

static void tabulate(const struct clouds *clouds, struct length_odds *odds)
{
    /* Where there are echoes the outline adds little, and any fan or turn of a knob upsets it. */
    const double outline_trust = clouds_are_reverberant(clouds) ? 0 : EARLY_TRUST;
    double inverse_takes = 0;
    for (size_t n = 0; n < clouds->means.rows; n++)
        inverse_takes += 1 / (double)MAX(clouds->takes[n], 1) / (double)clouds->means.rows;
    for (size_t c = 0; c < clouds->cell_count; c++) {
        const struct ripple_cell *known = &clouds->cells[c];
        const struct cell cell = features_cell(known->index);
        const double total = known->signal + known->noise * inverse_takes;
        const double trust = !cell.of_ripple ? outline_trust : cell.delay > 0 ? 1 : EARLY_TRUST;
        float *energies = matrix_row(odds->products, 0);
        for (size_t n = 0; n < clouds->means.rows; n++) {
            const float *mean = matrix_row(clouds->means, n) + cell.first;
            energies[n] = vector_dot(mean, mean, cell.width);
        }
        for (size_t l = 0; l < LENGTHS; l++) {
            const float apart = (float)(length_at((double)l) * cell.centre_hz / COHERENCE_M_HZ);
            const double r = known->signal / total * coherence(apart);
            const double gain = trust * r / (total * (1 - r * r)),
                         constant = -trust * (double)cell.width / 2 * log(1 - r * r);
            matrix_row(odds->of_product, l)[c] = gain > 1e-12 ? (float)gain : 0;
            for (size_t n = 0; n < clouds->means.rows; n++)
                matrix_row(odds->of_cloud, l)[n] += (float)(constant / 2 - gain * r / 2 * energies[n]);
        }
    }
}

/* The top of a parabola through the best length and its neighbours, whose curvature gives the variance. */
static struct separation summarise(const float *evidence)
{
    const size_t best = vector_largest(evidence, LENGTHS), middle = MIN(MAX(best, 1), LENGTHS - 2);
    const double slope = (evidence[middle + 1] - evidence[middle - 1]) / 2;
    const double bend = fmax(2 * evidence[middle] - evidence[middle - 1] - evidence[middle + 1], 0.02);
    const double length_m = length_at(best == middle ? (double)best + slope / bend : (double)best);
    const double step_m = length_m * log(LONGEST_M / SHORTEST_M) / (LENGTHS - 1);
    return (struct separation){(float)length_m, (float)(step_m * step_m / bend), .evidence = evidence[best]};
}

static void measure_rows(const struct clouds *clouds, const struct length_odds *odds, size_t first, size_t rows,
                         struct separations *separations)
{
    const size_t later = separations->clouds - first;
    for (size_t c = 0; c < clouds->cell_count; c++) {
        const struct cell cell = features_cell(clouds->cells[c].index);
        const struct matrix means = matrix_cols(clouds->means, cell.first, cell.width);
        matrix_multiply(1, matrix_rows(means, first, rows), AS_IS, matrix_rows(means, first, later), TRANSPOSED, 0,
                        matrix_view(matrix_row(odds->products, c), rows, later));
    }
    matrix_multiply(1, odds->of_product, AS_IS, matrix_cols(odds->products, 0, rows * later), AS_IS, 0,
                    matrix_cols(odds->sums, 0, rows * later));
    for (size_t one = first; one < first + rows; one++)
        for (size_t other = one + 1; other < separations->clouds; other++) {
            float evidence[LENGTHS];
            for (size_t l = 0; l < LENGTHS; l++)
                evidence[l] = matrix_row(odds->sums, l)[(one - first) * later + other - first] +
                              matrix_row(odds->of_cloud, l)[one] + matrix_row(odds->of_cloud, l)[other];
            struct separation separation = summarise(evidence);
            if (!clouds->takes[one] || !clouds->takes[other])
                separation.evidence = 0;
            separations->pairs[one * separations->clouds + other] = separation;
            separations->pairs[other * separations->clouds + one] = separation;
        }
}

bool separations_measure(struct pool *pool, const struct clouds *clouds, struct separations *separations,
                         struct error *err)
{
    const size_t count = clouds->means.rows;
    *separations =
        (struct separations){count, POOL_NEW(pool, struct separation, count * count), clouds_are_reverberant(clouds)};
    struct length_odds odds = {matrix_new(pool, LENGTHS, clouds->cell_count), matrix_new(pool, LENGTHS, count),
                               matrix_new(pool, clouds->cell_count, BATCH * count),
                               matrix_new(pool, LENGTHS, BATCH * count)};
    if (!pool_ok(pool, err))
        return false;
    tabulate(clouds, &odds);
    for (size_t first = 0; first < count; first += BATCH)
        measure_rows(clouds, &odds, first, MIN(BATCH, count - first), separations);
    return true;
}

/* The log odds above, for a cell whose own two variances are taken as they are found. */
static inline float log_odds_of(float width, float r, float correlation)
{
    return width * (r * (correlation - r) / (1 - r * r) - quick_log(1 - r * r) / 2);
}

VECTORISED void separation_allow_for_noise(const struct clouds *clouds, struct separations *separations, size_t one,
                                           size_t other)
{
    float evidence[LENGTHS] = {0}, lengths_m[LENGTHS];
    for (size_t l = 0; l < LENGTHS; l++)
        lengths_m[l] = (float)length_at((double)l);
    for (const struct ripple_cell *known = clouds->cells; known < clouds->cells + clouds->cell_count; known++) {
        const struct cell cell = features_cell(known->index);
        if (!cell.of_ripple || cell.delay == 0)
            continue;
        const float *a = matrix_row(clouds->means, one) + cell.first,
                    *b = matrix_row(clouds->means, other) + cell.first;
        const float correlation =
            vector_dot(a, b, cell.width) / sqrtf(vector_dot(a, a, cell.width) * vector_dot(b, b, cell.width) + 1e-9F);
        const float width = (float)cell.width, per_m = (float)(cell.centre_hz / COHERENCE_M_HZ);
        for (size_t l = 0; l < LENGTHS; l++) {
            const float r = known->signal / (known->signal + known->noise / 2) * coherence(lengths_m[l] * per_m);
            evidence[l] += larger(log_odds_of(width, r, correlation),
                                  larger(log_odds_of(width, r / 2, correlation), 0) - NOISY_CELL_COST);
        }
    }
    struct separation noisy = summarise(evidence);
    const struct separation plain = separation_between(separations, one, other);
    if (!separations->to_scale || noisy.evidence < plain.evidence + NOISY_PAIR_COST)
        return;
    noisy.variance_m2 += plain.length_m * plain.length_m; /* noise can pass for distance, and distance for noise */
    separations->pairs[one * separations->clouds + other] = separations->pairs[other * separations->clouds + one] =
        noisy;
}
