#include "core/ripple/scan.h"

#include "core/angle.h"
#include "core/ripple/match.h"
#include "core/vector.h"

/* Noise ruins whole bands, so each of these is correlated alone. */
static const double BAND_TOPS_HZ[SCAN_BANDS] = {1100, 2100, 3600, 5100, INFINITY};

/* Once a class has scored this much, later bands are tried only for those that have this share of its score. */
static const float PLAIN_NATS = 80, CONTENDING_SHARE = 0.15F;

enum { ROW_BYTES = 32 }; /* rows are padded to whole vectors */

static const float CHANCE_NATS = 8; /* that the best of some hundred unrelated classes reaches */
static const double LEAST_REACH_DEG = 4, REACH_STEPS = 1.25;
enum { LEAST_REACH = 8 };

/* Scales values so that the largest is 127, rounds them, and returns the size of a step. */
static inline float round_to_bytes(const float *values, size_t count, int8_t *restrict bytes)
{
    float largest = 1e-6F;
#pragma omp simd reduction(max : largest)
    for (size_t d = 0; d < count; d++)
        largest = larger(fabsf(values[d]), largest);
    for (size_t d = 0; d < count; d++) /* larger() also turns NaN into a number */
        bytes[d] = (int8_t)((int32_t)(larger(values[d] * (127 / largest), -127) + 128.5F) - 128);
    return largest / 127;
}

VECTORISED static void fill_band(const struct scan *scan, struct scan_band *band)
{
    const struct ripple_model *model = scan->model;
    const size_t first = model->starts[band->first_cell], count = model->starts[band->end_cell] - first;
    for (size_t i = 0; i < scan->count; i++) {
        const int16_t *mean = ripple_model_mean(model, i * SCAN_STRIDE) + first;
        float values[RIPPLE_MOST_DIMENSIONS];
        for (size_t d = 0; d < count; d++)
            values[d] = mean[d];
        band->gains[i] =
            round_to_bytes(values, count, band->rows + i * band->width) / sqrtf(vector_dot(values, values, count) + 1);
    }
}

void scan_start(struct scan *scan, struct pool *pool, const struct ripple_model *model)
{
    const size_t count = (model->header->sizes.classes + SCAN_STRIDE - 1) / SCAN_STRIDE;
    *scan = (struct scan){model, count, .scores = POOL_NEW(pool, float, count)};
    for (size_t b = 0, end = 0; b < SCAN_BANDS && ripple_model_is_reverberant(model); b++) {
        const size_t first = end;
        while (end < model->ripple_cells && model->shapes[end].top_hz <= BAND_TOPS_HZ[b])
            end++;
        const size_t width = (model->starts[end] - model->starts[first] + ROW_BYTES - 1) / ROW_BYTES * ROW_BYTES;
        scan->bands[b] =
            (struct scan_band){first, end, width, POOL_NEW(pool, int8_t, count * width), POOL_NEW(pool, float, count)};
        if (scan->bands[b].rows && scan->bands[b].gains)
            fill_band(scan, &scan->bands[b]);
    }
}

/* Fills the sound's ripple in a band as a matched filter, and returns one over the root mean square of its taps. */
static inline float make_filter(const struct observation *observation, const struct scan_band *band, int16_t *taps)
{
    const struct ripple_model *model = observation->model;
    const size_t first = model->starts[band->first_cell], end_cell = MIN(band->end_cell, observation->ripple_end);
    float weighted[RIPPLE_MOST_DIMENSIONS], energy = 1e-12F, width = 0;
    int8_t bytes[RIPPLE_MOST_DIMENSIONS];
    memset(weighted, 0, band->width * sizeof *weighted);
    for (size_t c = band->first_cell; c < end_cell; c++) {
        const float weight = observation_depth(observation, c) / observation->variances[c];
        vector_add(weighted + model->starts[c] - first, weight, observation->values + model->starts[c],
                   model->shapes[c].width);
        energy += weight * weight * observation->energies[c];
        width += (float)model->shapes[c].width;
    }
    const float step = round_to_bytes(weighted, band->width, bytes);
    for (size_t d = 0; d < band->width; d++)
        taps[d] = (int16_t)bytes[d];
    return step * sqrtf(width / energy);
}

/* Half the square of a band's correlation, in standard errors, is about its evidence. */
VECTORISED static void add_band(struct scan *scan, const struct observation *observation, const struct scan_band *band)
{
    int16_t taps[RIPPLE_MOST_DIMENSIONS];
    const float gain = make_filter(observation, band, taps),
                highest = scan->scores[vector_largest(scan->scores, scan->count)];
    const float least = highest > PLAIN_NATS ? CONTENDING_SHARE * highest : -CHANCE_NATS;
    const size_t width = band->width / ROW_BYTES * ROW_BYTES; /* which tells the compiler so */
    for (size_t i = 0; i < scan->count; i++) {
        if (scan->scores[i] < least)
            continue;
        const int8_t *row = band->rows + i * width;
        int32_t product = 0;
        for (size_t d = 0; d < width; d++)
            product += taps[d] * (int16_t)row[d];
        const float deviations = (float)MAX(product, 0) * gain * band->gains[i];
        scan->scores[i] += deviations * deviations / 2;
    }
}

/* Without echoes there are few cells, and a correlation would overlook how unequally the classes are known. */
size_t scan_about(struct scan *scan, const struct likelihood *likelihood, size_t class_index, double reach_deg)
{
    const struct ripple_model *model = scan->model;
    const bool reverberant = ripple_model_is_reverberant(model);
    for (size_t i = 0; i < scan->count; i++) {
        const bool near = reach_deg >= 360 || ripple_model_apart_deg(model, i * SCAN_STRIDE, class_index) <= reach_deg;
        scan->scores[i] = !near         ? -INFINITY
                          : reverberant ? -CHANCE_NATS
                                        : likelihood_evidence(likelihood, i * SCAN_STRIDE);
    }
    for (const struct scan_band *band = scan->bands; reverberant && band < scan->bands + SCAN_BANDS; band++)
        if (band->first_cell < likelihood->observation->ripple_end)
            add_band(scan, likelihood->observation, band);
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
