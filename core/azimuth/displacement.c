#include "core/azimuth/displacement.h"

#include "core/azimuth/coherence.h"
#include "core/graph/extension.h"

#include <math.h>

static const float DISPLACEMENT_COST = 3; /* nats, for each belief that there is any */

/* In one cell of the ripple: how much of the class the sound holds, as a share of what its energy would allow, and the
 * inverse variance of that. */
struct likeness {
    double centre_hz, share, weight;
};

static size_t measure_likeness(const struct model *model, const struct hearing *hearing, const float *scaled,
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
        cells[count++] =
            (struct likeness){cell.centre_hz, product / (depth * energy), depth * depth * energy / power.variance};
        first += cell.width;
    }
    return count;
}

/* Fits share = gain coherence(distance, frequency) at each of some distances, and averages over them. */
double displacement_deg(const struct model *model, const struct hearing *hearing, const float *scaled,
                        struct class_table table, size_t column)
{
    enum { DISTANCES = 14 };
    struct likeness cells[CELLS];
    const size_t count = measure_likeness(model, hearing, scaled, table, column, cells);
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
        squares[i] = (float)pow(per_hz * model->header->coherent_deg_hz, 2);
    }
    extension_probabilities(odds, DISTANCES);
    return sqrtf(vector_dot(odds, squares, DISTANCES));
}
