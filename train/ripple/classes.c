#include "train/ripple/classes.h"

#include "core/vector.h"

#include <assert.h>
#include <math.h>

enum { FEWEST_PER_STEP = 4, MARGIN_STEPS = 3 };

static const double COHERENCE_SHARE = 0.55, MOST_MARGIN_DEG = 20;

/* In steps: how far into a hole, or past an arc's end, a direction still counts as calibrated. */
static const double OVERREACH = 0.3;

struct class_grid classes_plan(const struct sites *sites, const struct process *processes, size_t cells)
{
    double narrowest_deg = INFINITY;
    for (const struct process *process = processes; process < processes + cells; process++)
        if (process->variances[0] > process->noise / 4)
            narrowest_deg = fmin(narrowest_deg, process->coherent_deg);
    /* A sweep that is finer than the coherence needs no classes between its clouds. */
    const double smooth_deg = fmax(sites->step_deg / FEWEST_PER_STEP, fmin(narrowest_deg / 4, 0.25));
    const double wanted_deg = fmin(COHERENCE_SHARE * narrowest_deg, smooth_deg);

    const double first_deg = sites->sites[0].azimuth_deg,
                 arc_deg = sites->sites[sites->count - 1].azimuth_deg - first_deg;
    const double margin_deg = fmin(fmin(MARGIN_STEPS * sites->step_deg, MOST_MARGIN_DEG), (360 - arc_deg) / 2);
    const double length_deg = sites->closed ? 360 : arc_deg + 2 * margin_deg;
    const size_t gaps = (size_t)fmin(ceil(length_deg / wanted_deg), RIPPLE_MOST_CLASSES / 2.);
    return (struct class_grid){sites->closed ? first_deg : first_deg - margin_deg, length_deg / (double)gaps,
                               gaps + !sites->closed};
}

VECTORISED static void store_mean(const float *mean, size_t width, int16_t *column, size_t stride)
{
    int16_t rounded[CELL_MOST_WIDTH];
    for (size_t i = 0; i < width; i++)
        rounded[i] =
            (int16_t)((int32_t)(smaller(larger(mean[i] * RIPPLE_MEAN_UNIT, -32767), 32767) + 32768.5F) - 32768);
    for (size_t i = 0; i < width; i++)
        column[i * stride] = rounded[i];
}

void classes_interpolate(const struct sites *sites, const struct process *processes, struct ripple_model *model)
{
    const struct ripple_header *header = model->header;
    const size_t classes = header->sizes.classes;
    int16_t *means = model->class_means;
    for (size_t c = 0; c < header->sizes.cells; c++) {
        const struct process *process = &processes[c];
        struct process_run run;
        long prepared = -2;
        for (size_t i = 0; i < classes; i++) {
            const double azimuth_deg = header->first_deg + (double)i * header->spacing_deg;
            const long before = sites_before(sites, azimuth_deg);
            if (before != prepared)
                process_prepare(process, sites, prepared = before, &run);
            float mean[CELL_MOST_WIDTH];
            matrix_row(model->class_variances, c)[i] = (float)process_predict(&run, azimuth_deg, mean);
            matrix_row(model->class_energies, c)[i] = vector_dot(mean, mean, process->cell.width);
            store_mean(mean, process->cell.width, means + i, classes);
        }
        means += process->cell.width * classes;
    }
}

/* A class lies on the line between two clouds' coordinates, or past an arc's end on the last such line. */
static void place_class(const struct sites *sites, const struct calibration *calibration, size_t index,
                        struct ripple_model *model)
{
    const double azimuth_deg = model->header->first_deg + (double)index * model->header->spacing_deg;
    const long before = sites_before(sites, azimuth_deg), count = (long)sites->count;
    assert(count >= 3);
    const long from = sites->closed ? before : MIN(MAX(before, 0), count - 2), to = from + 1;
    const struct site start = sites_at(sites, from), end = sites_at(sites, to);
    const double share = (azimuth_deg - start.azimuth_deg) / (end.azimuth_deg - start.azimuth_deg);
    for (size_t j = 0; j < MAP_COORDINATES; j++)
        matrix_row(model->class_coordinates, index)[j] =
            (float)((1 - share) * calibration->clouds[(from + count) % count].coordinates[j] +
                    share * calibration->clouds[to % count].coordinates[j]);

    const double nearest_deg =
        fmin(azimuth_deg - sites_at(sites, before).azimuth_deg, sites_at(sites, before + 1).azimuth_deg - azimuth_deg);
    const bool outside = !sites->closed && (before < 0 || before == count - 1);
    const bool in_hole = outside || sites_hole_after(sites, (size_t)MAX(before, 0));
    const double inner_share = fmin(fmax(share, 0), 1);
    const double sigma_deg = sqrt((1 - inner_share) * pow(start.sigma_deg, 2) + inner_share * pow(end.sigma_deg, 2));
    /* A source further out is drawn in towards the edge, so there the sigma grows. */
    const double past_edge_deg = in_hole ? nearest_deg : 0;
    model->class_sigmas_deg[index] =
        past_edge_deg > OVERREACH * sites->step_deg ? -1 : (float)hypot(sigma_deg, 2 * past_edge_deg);
}

void classes_place(const struct sites *sites, const struct calibration *calibration, struct ripple_model *model)
{
    for (size_t i = 0; i < model->header->sizes.classes; i++)
        place_class(sites, calibration, i, model);
}
