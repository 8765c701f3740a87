#include "train/ripple/separation.h"

#include "core/ripple/coherence.h"
#include "core/vector.h"

#include <math.h>

enum { LENGTHS = 48, BATCH = 8 };

static const double SHORTEST_M = 0.001, LONGEST_M = 0.5;

/* The earliest echoes are few, and how fast they change depends on the direction, which the later ones average out. */
static const double EARLY_TRUST = 0.3;

/* For two clouds a and b that correlate by r in a cell of n features, each of variance T, the log odds against
 * independence are  -n/2 ln(1 - r^2) + (r a.b - r^2 (a.a + b.b) / 2) / (T (1 - r^2)),  which is linear in the products.
 */
struct length_odds {
    struct matrix means;      /* the clouds', with each cell of the ripple brought to its usual energy */
    struct matrix of_product; /* LENGTHS x cells */
    struct matrix of_cloud;   /* LENGTHS x clouds: the terms in a.a, and half of the constant */
    struct matrix products;   /* cells x (BATCH clouds) */
    struct matrix sums;       /* LENGTHS x (BATCH clouds) */
};

static double length_at(double step)
{
    return SHORTEST_M * pow(LONGEST_M / SHORTEST_M, step / (LENGTHS - 1));
}

/* A cloud's ripple is deeper in some places than in others, and noise flattens it, neither of which is a distance. */
static void normalise(const struct ripple_cell *known, double usual_variance, struct matrix means)
{
    const struct cell cell = features_cell(known->index);
    for (size_t n = 0; cell.of_ripple && n < means.rows; n++) {
        float *mean = matrix_row(means, n) + cell.first;
        const double variance = (vector_dot(mean, mean, cell.width) + 2 * usual_variance) / ((double)cell.width + 2);
        vector_scale(mean, (float)sqrt(usual_variance / variance), cell.width);
    }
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
        normalise(known, total, odds->means);
        for (size_t n = 0; n < clouds->means.rows; n++) {
            const float *mean = matrix_row(odds->means, n) + cell.first;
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

/* The top of a parabola through the best length and its neighbours. The curve is flat for clouds that are not alike,
 * and only its short side falls, so the deviation is taken from where that is two of them down. */
static struct separation summarise(const float *evidence)
{
    const size_t best = vector_largest(evidence, LENGTHS);
    const bool inside = best > 0 && best < LENGTHS - 1;
    const double length_m = length_at((double)best + (inside ? vector_parabola_top(evidence + best) : 0));
    const float floor = evidence[best] - 2;
    size_t at = best;
    while (at > 0 && evidence[at - 1] > floor)
        at--;
    const double least_m = at ? length_at((double)at - (evidence[at] - floor) / (evidence[at] - evidence[at - 1])) : 0;
    return (struct separation){(float)length_m, (float)pow((length_m - least_m) / 2, 2), .evidence = evidence[best]};
}

static void measure_rows(const struct clouds *clouds, const struct length_odds *odds, size_t first, size_t rows,
                         struct separations *separations)
{
    const size_t later = separations->clouds - first;
    for (size_t c = 0; c < clouds->cell_count; c++) {
        const struct cell cell = features_cell(clouds->cells[c].index);
        const struct matrix means = matrix_cols(odds->means, cell.first, cell.width);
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
    *separations = (struct separations){count, POOL_NEW(pool, struct separation, count * count),
                                        .to_scale = clouds_are_reverberant(clouds)};
    struct length_odds odds = {matrix_new(pool, count, FEATURES),

                               matrix_new(pool, LENGTHS, clouds->cell_count), matrix_new(pool, LENGTHS, count),
                               matrix_new(pool, clouds->cell_count, BATCH * count),
                               matrix_new(pool, LENGTHS, BATCH * count)};
    if (!pool_ok(pool, err))
        return false;
    memcpy(odds.means.data, clouds->means.data, count * FEATURES * sizeof(float));
    tabulate(clouds, &odds);
    for (size_t first = 0; first < count; first += BATCH)
        measure_rows(clouds, &odds, first, MIN(BATCH, count - first), separations);
    return true;
}
