#include "core/ripple/component.h"

#include "core/vector.h"

#include <math.h>

enum { MOST_BANDS = CELLS / RIPPLE_DELAYS };

/* A source that is this many times plainer in a band's quiet moments than in its loud ones lies under the rest. */
static const double PLAINER_WHEN_QUIET = 1.25;

/* Of a class's ripple, that sound from there alone holds. A voice's own harmonics flatten it. */
static const double WHOLE_GAIN = 0.7;

/* The least-squares gain of a class's ripple in one band of a sound is seen / foreseen. */
struct band_level {
    double low_hz, top_hz;
    double seen, foreseen;
};

static size_t measure_bands(const struct observation *observation, size_t class_index, struct band_level *bands)
{
    const struct ripple_model *model = observation->model;
    float products[CELLS] = {0};
    observation_products(observation, class_index, products);
    size_t count = 0;
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const struct cell shape = model->shapes[c];
        if (!count || shape.top_hz > bands[count - 1].top_hz)
            bands[count++] = (struct band_level){2 * shape.centre_hz - shape.top_hz, shape.top_hz, .foreseen = 1e-9};
        bands[count - 1].seen += products[c] / observation->variances[c];
        bands[count - 1].foreseen += matrix_row(model->class_energies, class_index)[c] / observation->variances[c];
    }
    return count;
}

static double gain(struct band_level band)
{
    return fmax(band.seen / band.foreseen, 0);
}

/* Each band votes by how surely it holds the source. */
bool component_is_steady(const struct spectrum_sum *sum, const struct observation *loud,
                         const struct observation *quiet, size_t class_index)
{
    struct band_level in_loud[MOST_BANDS], in_quiet[MOST_BANDS];
    const size_t count = MIN(measure_bands(loud, class_index, in_loud), measure_bands(quiet, class_index, in_quiet));
    double lead = 0;
    for (size_t b = 0; b < count; b++) {
        const bool steady = spectrum_sum_is_steady_in(sum, in_loud[b].low_hz, in_loud[b].top_hz) ||
                            gain(in_quiet[b]) > PLAINER_WHEN_QUIET * gain(in_loud[b]);
        const double votes = fmax(gain(in_loud[b]) * in_loud[b].seen, gain(in_quiet[b]) * in_quiet[b].seen);
        lead += steady ? votes : -votes;
    }
    return lead > 0;
}

double component_share(const struct spectrum_sum *sum, enum emphasis emphasis, const struct observation *observation,
                       size_t class_index)
{
    struct band_level bands[MOST_BANDS];
    const size_t count = measure_bands(observation, class_index, bands);
    double own = 0, all = 0, in_all_bands = spectrum_sum_power(sum, emphasis, 0, CUE_RATE_HZ / 2.);
    for (const struct band_level *band = bands; band < bands + count; band++) {
        const double power = spectrum_sum_power(sum, emphasis, band->low_hz, band->top_hz);
        own += power * gain(*band);
        all += power;
    }
    const double of_part = fmin(own / all / WHOLE_GAIN, 1);
    return emphasis == EMPHASIS_LOUD ? of_part : of_part * fmin(in_all_bands * (double)sum->frames / sum->energy, 1);
}
