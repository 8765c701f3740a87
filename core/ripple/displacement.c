#include "core/ripple/displacement.h"

#include "core/manifold/extension.h"
#include "core/ripple/coherence.h"

#include <math.h>

/* The share by which late echoes may fit worse than early ones for no reason, and that at which the room has plainly
 * changed. The source may then be off by the width of this band's coherence. */
static const double USUAL_FADE = 0.1, FULL_FADE = 0.22, FADE_BAND_HZ = 1800;

static const float DISPLACEMENT_COST = 3; /* nats, for each belief that there is any */

/* In one cell of the ripple: how much of the class the sound holds, as a share of what its energy would allow, and the
 * inverse variance of that. */
struct likeness {
    double centre_hz, share, weight;
    bool late; /* of the later half of the delays */
};

static size_t measure_likeness(const struct ripple_model *model, const struct hearing *hearing, const float *scaled,
                               struct class_table table, size_t column, struct likeness *cells)
{
    size_t count = 0;
    for (size_t c = 0, first = 0; c < model->header->sizes.cells; c++) {
        const struct cell cell = features_cell(model->cells[c].index);
        if (!cell.of_ripple || cell.top_hz > hearing->bandwidth_hz)
            break;
        const struct cell_power power = likelihood_cell_power(model, hearing, c, scaled + first);
        const double depth = sqrt(fmin(fmax((power.variance - power.noise) / model->cells[c].signal, 1e-3), 1));
        const double energy = matrix_row(table.energies, c)[column] + 1e-6;
        double product = 0;
        for (size_t d = first; d < first + cell.width; d++)
            product += scaled[d] * matrix_row(table.means, d)[column];
        cells[count++] = (struct likeness){cell.centre_hz, product / (depth * energy),
                                           depth * depth * energy / power.variance, cell.delay >= 2};
        first += cell.width;
    }
    return count;
}

/* Fits share = gain coherence(distance, frequency) at each of some distances, and averages over them. Distances here
 * are in widths of the coherence at 1 Hz. */
static double distance_by_frequency(const struct likeness *cells, size_t count)
{
    enum { DISTANCES = 14 };
    float odds[DISTANCES], squares[DISTANCES];
    for (size_t i = 0; i < DISTANCES; i++) {
        const double per_hz = i ? pow(1.35, (double)i) / 30000 : 0;
        double seen = 0, foreseen = 1e-9;
        for (const struct likeness *cell = cells; cell < cells + count; cell++) {
            const double expected = coherence((float)(per_hz * cell->centre_hz));
            seen += cell->weight * expected * cell->share;
            foreseen += cell->weight * expected * expected;
        }
        const double gain = fmin(fmax(seen / foreseen, 0), 1);
        odds[i] = (float)(gain * seen - gain * gain * foreseen / 2) - (i ? DISPLACEMENT_COST : 0);
        squares[i] = (float)(per_hz * per_hz);
    }
    extension_probabilities(odds, DISTANCES);
    return sqrtf(vector_dot(odds, squares, DISTANCES));
}

/* A microphone that has moved across the line to the source leaves the first echoes as they were from a neighbouring
 * angle, in every band. Only the later ones, which have crossed the room twice, give it away. */
static double distance_by_delay(const struct likeness *cells, size_t count)
{
    double shares[2] = {0}, weights[2] = {1e-9, 1e-9};
    for (const struct likeness *cell = cells; cell < cells + count; cell++) {
        shares[cell->late] += cell->weight * cell->share;
        weights[cell->late] += cell->weight;
    }
    const double early = shares[0] / weights[0], late = shares[1] / weights[1];
    const double fade = (early - late - sqrt(1 / weights[0] + 1 / weights[1]) / 2) / fmax(early, 0.1);
    return fmin(fmax((fade - USUAL_FADE) / (FULL_FADE - USUAL_FADE), 0), 1) / FADE_BAND_HZ;
}

double displacement_deg(const struct ripple_model *model, const struct hearing *hearing, const float *scaled,
                        struct class_table table, size_t column)
{
    struct likeness cells[CELLS];
    const size_t count = measure_likeness(model, hearing, scaled, table, column, cells);
    return model->header->coherent_deg_hz * fmax(distance_by_frequency(cells, count), distance_by_delay(cells, count));
}
