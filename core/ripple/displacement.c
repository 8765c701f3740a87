#include "core/ripple/displacement.h"

#include "core/manifold/extension.h"
#include "core/ripple/coherence.h"
#include "core/ripple/constants.h"

#include <math.h>

static const float DISPLACEMENT_COST = 3; /* nats, for each belief that there is any */

/* In one cell of the ripple: how much of the class the sound holds, as a share of what its energy would allow, and the
 * inverse variance of that. */
struct likeness {
    float centre_hz, share, weight;
    bool late; /* of the later half of the delays */
};

static void measure_likeness(const struct observation *observation, size_t class_index, struct likeness *cells)
{
    const struct ripple_model *model = observation->model;
    float products[CELLS] = {0};
    observation_products(observation, class_index, products);
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const float depth = observation_depth(observation, c);
        const float energy = matrix_row(model->class_energies, class_index)[c] + 1e-6F;
        cells[c] = (struct likeness){(float)model->shapes[c].centre_hz, products[c] / (depth * energy),
                                     depth * depth * energy / observation->variances[c],
                                     features_cell_is_late(model->shapes[c])};
    }
}

/* Fits share = gain coherence(distance, frequency) at each of some distances, and averages over them. Distances here
 * are in widths of the coherence at 1 Hz. */
VECTORISED static double distance_by_frequency(const struct likeness *cells, size_t count)
{
    enum { DISTANCES = 14, PADDED = 16 };
    float per_hz[PADDED] = {0, 1.35F / 30000}, seen[PADDED] = {0}, foreseen[PADDED] = {0}, odds[DISTANCES];
    for (size_t i = 2; i < DISTANCES; i++)
        per_hz[i] = 1.35F * per_hz[i - 1];
    for (const struct likeness *cell = cells; cell < cells + count; cell++)
        for (size_t i = 0; i < PADDED; i++) {
            const float expected = coherence(per_hz[i] * cell->centre_hz);
            seen[i] += cell->weight * expected * cell->share;
            foreseen[i] += cell->weight * expected * expected + 1e-9F;
        }
    for (size_t i = 0; i < DISTANCES; i++) {
        const float gain = smaller(larger(seen[i] / foreseen[i], 0), 1);
        odds[i] = gain * seen[i] - gain * gain * foreseen[i] / 2 - (i ? DISPLACEMENT_COST : 0);
        per_hz[i] *= per_hz[i];
    }
    extension_probabilities(odds, DISTANCES);
    return sqrtf(vector_dot(odds, per_hz, DISTANCES));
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
    return fmin(fmax((fade - RIPPLE_USUAL_FADE) / RIPPLE_FADE_RANGE, 0), 1) / RIPPLE_FADE_BAND_HZ;
}

double displacement_deg(const struct observation *observation, size_t class_index)
{
    struct likeness cells[CELLS];
    const size_t count = observation->ripple_end;
    measure_likeness(observation, class_index, cells);
    return observation->model->classes[class_index].coherent_deg_hz *
           fmax(distance_by_frequency(cells, count), distance_by_delay(cells, count));
}
