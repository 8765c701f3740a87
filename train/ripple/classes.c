#include "train/ripple/classes.h"

#include "core/quantile.h"

#include <assert.h>
#include <math.h>

enum { REACH = 4 }; /* gaps on either side, that a slope is averaged over; each has half the weight of the last */

/* Nats. A length with less evidence than this was found by luck, and so is too short. */
static const float LEAST_EVIDENCE = 20;

/* Deviations of the logarithm of a gap's length per degree: of all gaps, and of one from those beside it. */
static const double PRIOR_DEVIATION = 0.3, OWN_DEVIATION = 0.1;

struct gap_length {
    double log_m_per_deg, weight;
};

static size_t gap_count(const struct sites *sites)
{
    return sites->count - !sites->closed;
}

static struct gap_length measure_gap(const struct sites *sites, const struct separations *separations, long index)
{
    const struct separation found =
        separation_between(separations, sites_at(sites, index).cloud, sites_at(sites, index + 1).cloud);
    if (!separations->to_scale || found.evidence < LEAST_EVIDENCE || !(sites_gap_deg(sites, index) > 0))
        return (struct gap_length){0};
    return (struct gap_length){log(found.length_m / sites_gap_deg(sites, index)),
                               1 / (found.variance_m2 / pow(found.length_m, 2) + pow(OWN_DEVIATION, 2))};
}

static double smooth_slope(const struct sites *sites, const struct gap_length *gaps, double usual, long index)
{
    const long count = (long)gap_count(sites);
    double sum = 0, weights = pow(PRIOR_DEVIATION, -2);
    for (long at = index - REACH; at <= index + REACH; at++) {
        if (!sites->closed && (at < 0 || at >= count))
            continue;
        const struct gap_length gap = gaps[(at + REACH * count) % count];
        const double weight = exp2(-fabs((double)(at - index))) * gap.weight;
        sum += weight * (gap.log_m_per_deg - usual);
        weights += weight;
    }
    /* Some directions of a room change faster than others, but steps of equal degrees were made by an arm. So a gap is
     * only ever drawn towards the usual step. */
    const double evening = log(sites->step_deg / fmax(sites_gap_deg(sites, index), 1e-9));
    return exp(fmin(fmax(sum / weights, fmin(evening, 0)), fmax(evening, 0)));
}

bool warp_fit(struct pool *pool, const struct sites *sites, const struct separations *separations, struct warp *warp,
              struct error *err)
{
    const size_t count = gap_count(sites);
    *warp = (struct warp){sites, *sites};
    struct site *even = warp->even.sites = POOL_NEW(pool, struct site, sites->count);
    struct gap_length *gaps = POOL_NEW(pool, struct gap_length, count);
    double *values = POOL_NEW(pool, double, count);
    if (!pool_ok(pool, err))
        return false;
    size_t measured = 0;
    for (size_t i = 0; i < count; i++) {
        gaps[i] = measure_gap(sites, separations, (long)i);
        values[measured] = gaps[i].log_m_per_deg;
        measured += gaps[i].weight > 0;
    }
    const double usual = measured ? quantile(values, measured, 0.5) : 0;
    double total_deg = 0;
    for (size_t i = 0; i < count; i++)
        total_deg += values[i] = sites_gap_deg(sites, (long)i) * smooth_slope(sites, gaps, usual, (long)i);
    const double scale = (sites_at(sites, (long)count).azimuth_deg - sites->sites[0].azimuth_deg) / total_deg;
    even[0] = sites->sites[0];
    for (size_t i = 1; i < sites->count; i++) {
        even[i] = sites->sites[i];
        even[i].azimuth_deg = even[i - 1].azimuth_deg + scale * values[i - 1];
    }
    return true;
}

static long gap_within(const struct sites *sites, long before)
{
    return sites->closed ? before : MIN(MAX(before, 0), (long)sites->count - 2);
}

/* Even degrees to a degree of azimuth, in the gap after a site or, past an arc's end, in its last gap. */
static double warp_slope(const struct warp *warp, long before)
{
    const long gap = gap_within(warp->sites, before);
    const double gap_deg = sites_gap_deg(warp->sites, gap);
    return gap_deg > 0 ? sites_gap_deg(&warp->even, gap) / gap_deg : 1;
}

/* Where an azimuth lies among the even sites. */
static double warp_even_deg(const struct warp *warp, double azimuth_deg)
{
    const long gap = gap_within(warp->sites, sites_before(warp->sites, azimuth_deg));
    return sites_at(&warp->even, gap).azimuth_deg +
           warp_slope(warp, gap) * (azimuth_deg - sites_at(warp->sites, gap).azimuth_deg);
}

enum { FEWEST_PER_STEP = 4, MARGIN_STEPS = 3 };

static const double COHERENCE_SHARE = 0.55, MOST_MARGIN_DEG = 20;

static const double CLEAN_SHARE = 0.5; /* even odds */

/* In steps: how far into a hole, or past an arc's end, a direction still counts as calibrated. */
static const double OVERREACH = 0.3;

struct class_grid {
    double first_deg, spacing_deg;
    size_t count;
};

static double narrowest_coherence_deg(const struct ripple_field *field)
{
    double even_deg = INFINITY, steepest = 0;
    for (const struct gaussian_process *gp = field->gps; gp < field->gps + field->clouds->cell_count; gp++)
        if (gp->variances[0] > gp->noise / 4)
            even_deg = fmin(even_deg, gp->coherent_deg);
    for (size_t i = 0; i < field->warp.even.count; i++)
        steepest = fmax(steepest, warp_slope(&field->warp, (long)i));
    return even_deg / steepest;
}

/* Fine enough for the narrowest coherence. On an arc it goes on past the ends, so that a sound from out there is drawn
 * to a class that is known to be uncalibrated. */
static struct class_grid plan_grid(const struct ripple_field *field)
{
    const struct sites *sites = field->warp.sites;
    const double narrowest_deg = narrowest_coherence_deg(field);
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

static inline void store_mean(const float *mean, size_t width, int16_t *restrict stored)
{
    for (size_t i = 0; i < width; i++)
        stored[i] = (int16_t)((int32_t)(smaller(larger(mean[i] * RIPPLE_MEAN_UNIT, -32767), 32767) + 32768.5F) - 32768);
}

VECTORISED void classes_interpolate(const struct ripple_field *field, const struct sites *even,
                                    struct ripple_model *model)
{
    const struct ripple_sizes sizes = model->header->sizes;
    struct kriging krigings[CELLS];
    long prepared = -2;
    for (size_t i = 0; i < sizes.classes; i++) {
        const double even_deg = warp_even_deg(&field->warp, ripple_model_azimuth_deg(model, (double)i));
        const long before = sites_before(even, even_deg);
        for (size_t c = 0; c < sizes.cells; c++) {
            if (before != prepared)
                kriging_prepare(&field->gps[c], even, before, &krigings[c]);
            float mean[CELL_MOST_WIDTH];
            matrix_row(model->class_variances, i)[c] = (float)kriging_predict(&krigings[c], even_deg, mean);
            matrix_row(model->class_energies, i)[c] = vector_dot(mean, mean, model->shapes[c].width);
            store_mean(mean, model->shapes[c].width, ripple_model_mean(model, i) + model->starts[c]);
        }
        prepared = before;
    }
}

static bool is_hole(const struct sites *sites, long gap)
{
    const long count = (long)sites->count;
    return (!sites->closed && (gap < 0 || gap >= count - 1)) ||
           sites_hole_after(sites, (size_t)((gap + count) % count));
}

/* The gap that an azimuth is in or, if that is a hole, the one across the nearest site. */
static double local_step_deg(const struct sites *sites, long before, bool nearer_to_next)
{
    const long gap = !is_hole(sites, before) ? before : nearer_to_next ? before + 1 : before - 1;
    if (is_hole(sites, gap))
        return sites->step_deg;
    return fmax(sites_gap_deg(sites, gap), fmin(sites_gap_deg(sites, gap - 1), sites_gap_deg(sites, gap + 1)));
}

/* A class lies on the line between two clouds' coordinates, or past an arc's end on the last such line. */
static void place_class(const struct ripple_field *field, const struct calibration *calibration, size_t index,
                        struct ripple_model *model)
{
    const struct sites *sites = field->warp.sites;
    const double azimuth_deg = ripple_model_azimuth_deg(model, (double)index);
    const long before = sites_before(sites, azimuth_deg), count = (long)sites->count;
    assert(count >= 3);
    const long from = sites->closed ? before : MIN(MAX(before, 0), count - 2), to = from + 1;
    const struct site start = sites_at(sites, from), end = sites_at(sites, to);
    const double share = (azimuth_deg - start.azimuth_deg) / (end.azimuth_deg - start.azimuth_deg);
    for (size_t j = 0; j < MAP_COORDINATES; j++)
        matrix_row(model->class_coordinates, index)[j] =
            (float)((1 - share) * calibration->clouds[(from + count) % count].coordinates[j] +
                    share * calibration->clouds[to % count].coordinates[j]);

    const double behind_deg = azimuth_deg - sites_at(sites, before).azimuth_deg,
                 ahead_deg = sites_at(sites, before + 1).azimuth_deg - azimuth_deg;
    const double step_deg = local_step_deg(sites, before, ahead_deg < behind_deg), inner = fmin(fmax(share, 0), 1);
    const double sigma_deg = sqrt((1 - inner) * pow(start.sigma_deg, 2) + inner * pow(end.sigma_deg, 2));
    /* A source further out is drawn in towards the edge, so there the sigma grows. */
    const double past_edge_deg = is_hole(sites, before) ? fmin(behind_deg, ahead_deg) : 0;
    const struct gaussian_process *gp = &field->gps[0];
    const double coherent_deg_hz = gp->coherent_deg * gp->cell.centre_hz / warp_slope(&field->warp, before);
    model->classes[index] = (struct ripple_class){
        past_edge_deg > OVERREACH * step_deg ? -1 : (float)hypot(sigma_deg, 2 * past_edge_deg), (float)step_deg,
        .coherent_deg_hz = clouds_are_reverberant(field->clouds) ? (float)coherent_deg_hz : 0};
}

bool classes_build(struct pool *pool, const struct ripple_field *field, const struct calibration *calibration,
                   struct ripple_model *model, struct error *err)
{
    const struct clouds *clouds = field->clouds;
    const struct class_grid grid = plan_grid(field);
    const struct ripple_sizes sizes = {(uint32_t)clouds->cell_count, .classes = (uint32_t)grid.count,
                                       .closed = field->warp.sites->closed};
    if (!ripple_model_create(pool, sizes, clouds->cells, model, err))
        return false;
    model->header->first_deg = grid.first_deg;
    model->header->spacing_deg = grid.spacing_deg;
    model->header->take_seconds = clouds->take_seconds;
    model->header->clean_share = CLEAN_SHARE;
    memcpy(model->centre, clouds->centre, sizeof clouds->centre);
    memcpy(model->scale, clouds->scale, sizeof clouds->scale);
    for (size_t c = 0; c < clouds->cell_count; c++)
        model->cells[c].signal = (float)gaussian_process_signal(&field->gps[c]);
    for (size_t i = 0; i < grid.count; i++)
        place_class(field, calibration, i, model);
    classes_interpolate(field, &field->warp.even, model);
    return true;
}
