#include "core/ripple/scan.h"

#include "core/angle.h"
#include "core/ripple/match.h"
#include "core/vector.h"

/* Noise ruins whole bands, so each of these is correlated alone. */
static const double BAND_TOPS_HZ[] = {1100, 2100, 3600, 5100, INFINITY};
enum { BANDS = COUNT_OF(BAND_TOPS_HZ) };

/* The sound is rounded to this many steps either way, so that no band's sum of products can overflow. */
static const float LARGEST_STEP = 100;

static const float CHANCE_NATS = 8; /* that the best of some hundred unrelated classes reaches */
static const double LEAST_REACH_DEG = 4, REACH_STEPS = 1.25;
enum { LEAST_REACH = 8 };

static size_t band_of(struct cell cell)
{
    size_t band = 0;
    while (cell.top_hz > BAND_TOPS_HZ[band])
        band++;
    return band;
}

void scan_start(struct scan *scan, struct pool *pool, const struct ripple_model *model)
{
    const size_t count = (model->header->sizes.classes + SCAN_STRIDE - 1) / SCAN_STRIDE;
    *scan = (struct scan){model, count, POOL_NEW(pool, float, count), matrix_new(pool, count, BANDS)};
    for (size_t i = 0; scan->gains.data && i < count; i++) {
        float *gains = matrix_row(scan->gains, i);
        for (size_t c = 0; c < model->ripple_cells; c++)
            gains[band_of(model->shapes[c])] += matrix_row(model->class_energies, i * SCAN_STRIDE)[c];
        for (size_t band = 0; band < BANDS; band++)
            gains[band] = 1 / sqrtf(gains[band] + 1e-3F) / RIPPLE_MEAN_UNIT;
    }
}

/* The sound's ripple as a matched filter, in whole numbers. */
struct filter {
    int16_t taps[RIPPLE_MOST_DIMENSIONS];
    size_t starts[BANDS + 1];
    float gains[BANDS]; /* one over the taps' root mean square */
};

/* Makes one band from the cells from first on, and returns the cell after them. */
static inline size_t make_band(const struct observation *observation, size_t band, size_t first, struct filter *filter)
{
    const struct ripple_model *model = observation->model;
    float weighted[RIPPLE_MOST_DIMENSIONS], energy = 1e-12F, width = 0, largest = 1e-6F;
    size_t c = first;
    for (; c < observation->ripple_end && model->shapes[c].top_hz <= BAND_TOPS_HZ[band]; c++) {
        const float weight = observation_depth(observation, c) / observation->variances[c];
        for (size_t d = model->starts[c]; d < model->starts[c + 1]; d++)
            weighted[d] = weight * observation->values[d];
        energy += weight * weight * observation->energies[c];
        width += (float)model->shapes[c].width;
    }
    const size_t from = model->starts[first], to = filter->starts[band + 1] = model->starts[c];
#pragma omp simd reduction(max : largest)
    for (size_t d = from; d < to; d++)
        largest = larger(fabsf(weighted[d]), largest);
    const float step = largest / LARGEST_STEP;
    for (size_t d = from; d < to; d++) /* larger() also turns NaN into a number */
        filter->taps[d] = (int16_t)((int32_t)(larger(weighted[d] * (1 / step), -LARGEST_STEP) + 128.5F) - 128);
    filter->gains[band] = step * sqrtf(width / energy);
    return c;
}

/* Half the square of each band's correlation, in standard errors, is about its evidence. */
static inline float correlate(const struct filter *filter, const int16_t *mean, const float *gains)
{
    float score = -CHANCE_NATS;
    for (size_t band = 0; band < BANDS; band++) {
        int32_t product = 0;
        for (size_t d = filter->starts[band]; d < filter->starts[band + 1]; d++)
            product += filter->taps[d] * mean[d];
        const float deviations = larger((float)product * filter->gains[band] * gains[band], 0);
        score += deviations * deviations / 2;
    }
    return score;
}

/* Without echoes there are few cells, and a correlation would overlook how unequally the classes are known. */
VECTORISED size_t scan_about(struct scan *scan, const struct likelihood *likelihood, size_t class_index,
                             double reach_deg)
{
    const struct ripple_model *model = scan->model;
    const bool reverberant = ripple_model_is_reverberant(model);
    struct filter filter;
    filter.starts[0] = 0;
    for (size_t band = 0, c = 0; band < BANDS; band++)
        c = make_band(likelihood->observation, band, c, &filter);
    for (size_t i = 0; i < scan->count; i++) {
        const size_t scanned = i * SCAN_STRIDE;
        if (reach_deg < 360 && ripple_model_apart_deg(model, scanned, class_index) > reach_deg)
            scan->scores[i] = -INFINITY;
        else if (reverberant)
            scan->scores[i] = correlate(&filter, ripple_model_mean(model, scanned), matrix_row(scan->gains, i));
        else
            scan->scores[i] = likelihood_evidence(likelihood, scanned);
    }
    return SCAN_STRIDE * vector_largest(scan->scores, scan->count);
}

double scan_reach_deg(const struct ripple_model *model, size_t class_index)
{
    const double spacing_deg = model->header->spacing_deg;
    const double reach_deg = fmax(REACH_STEPS * model->classes[class_index].step_deg, LEAST_REACH_DEG);
    return fmin(fmax(reach_deg, LEAST_REACH * spacing_deg), MATCH_MOST_CLASSES / 2. * spacing_deg);
}

/* The place next to one, or that one itself at an arc's end. */
static size_t beside(const struct scan *scan, size_t index, int direction)
{
    const size_t next = index + (size_t)direction;
    return next < scan->count ? next : scan->model->header->sizes.closed ? (next + scan->count) % scan->count : index;
}

void scan_keep_strangers(struct scan *scan, size_t class_index)
{
    const size_t top = class_index / SCAN_STRIDE;
    for (int direction = -1; direction <= 1; direction += 2)
        for (size_t at = beside(scan, top, direction); scan->scores[at] > 0; at = beside(scan, at, direction))
            scan->scores[at] = -INFINITY;
    const struct ripple_model *model = scan->model;
    for (size_t i = 0; i < scan->count; i++)
        if (model->classes[i * SCAN_STRIDE].sigma_deg < 0 ||
            ripple_model_apart_deg(model, i * SCAN_STRIDE, class_index) < 2 * scan_reach_deg(model, class_index))
            scan->scores[i] = -INFINITY;
}

bool scan_next_summit(const struct scan *scan, const size_t *taken, size_t count, size_t *summit)
{
    const struct ripple_model *model = scan->model;
    float highest = -INFINITY;
    for (size_t i = 0; i < scan->count; i++) {
        const float score = scan->scores[i];
        bool fresh =
            score > highest && score >= scan->scores[beside(scan, i, -1)] && score >= scan->scores[beside(scan, i, 1)];
        for (size_t t = 0; fresh && t < count; t++)
            fresh = ripple_model_apart_deg(model, i * SCAN_STRIDE, taken[t]) > scan_reach_deg(model, taken[t]);
        if (fresh) {
            *summit = i * SCAN_STRIDE;
            highest = score;
        }
    }
    return highest > -INFINITY;
}

void scan_profile(const struct scan *scan, float *shares, size_t count)
{
    const float most = larger(scan->scores[vector_largest(scan->scores, scan->count)], CHANCE_NATS);
    memset(shares, 0, count * sizeof *shares);
    for (size_t i = 0; i < scan->count; i++) {
        const double from_deg = angle_from(0, ripple_model_azimuth_deg(scan->model, ((double)i - 0.5) * SCAN_STRIDE));
        const double to_deg = from_deg + SCAN_STRIDE * scan->model->header->spacing_deg;
        for (long sector = lround(from_deg / 360 * (double)count); sector <= lround(to_deg / 360 * (double)count);
             sector++)
            shares[(size_t)sector % count] = larger(scan->scores[i] / most, shares[(size_t)sector % count]);
    }
}
