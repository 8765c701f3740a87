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
struct odds {
    struct matrix of_product; /* LENGTHS x cells */
    struct matrix of_cloud;   /* LENGTHS x clouds: the terms in a.a, and half of the constant */
    struct matrix products;   /* cells x (BATCH clouds) */
    struct matrix sums;       /* LENGTHS x (BATCH clouds) */
};

static double length_at(double step)
{
    return SHORTEST_M * pow(LONGEST_M / SHORTEST_M, step / (LENGTHS - 1));
}

static void tabulate(const struct clouds *clouds, struct odds *odds)
{
    double inverse_takes = 0;
    for (size_t n = 0; n < clouds->means.rows; n++)
        inverse_takes += 1 / (double)MAX(clouds->takes[n], 1) / (double)clouds->means.rows;
    for (size_t c = 0; c < clouds->cell_count; c++) {
        const struct ripple_cell *known = &clouds->cells[c];
        const struct cell cell = features_cell(known->index);
        const double total = known->signal + known->noise * inverse_takes;
        const double trust = cell.of_ripple && cell.delay > 0 ? 1 : EARLY_TRUST;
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

static void measure_rows(const struct clouds *clouds, const struct odds *odds, size_t first, size_t rows,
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
    *separations = (struct separations){count, POOL_NEW(pool, struct separation, count * count), clouds_ring(clouds)};
    struct odds odds = {matrix_new(pool, LENGTHS, clouds->cell_count), matrix_new(pool, LENGTHS, count),
                        matrix_new(pool, clouds->cell_count, BATCH * count), matrix_new(pool, LENGTHS, BATCH * count)};
    if (!pool_ok(pool, err))
        return false;
    tabulate(clouds, &odds);
    for (size_t first = 0; first < count; first += BATCH)
        measure_rows(clouds, &odds, first, MIN(BATCH, count - first), separations);
    return true;
}
