#include "core/ripple/search.h"

#include "core/ripple/likelihood.h"

#include <math.h>
#include <stdlib.h>

/* A quick look at every third class, to tell where the likelihood is worth working out. Only start allocates. */

enum { SCAN_STRIDE = 3, SCAN_BANDS = 5 };

/* Some cells of the scanned classes' means, rounded to bytes so that they stay in the processor's cache. */
struct scan_band {
    size_t first_cell, end_cell;
    size_t width; /* of a row, with its padding */
    int8_t *rows; /* one for each scanned class */
    float *gains; /* one over each row's length */
};

struct scan {
    const struct ripple_model *model;
    size_t count;
    float *scores; /* roughly the evidence for every SCAN_STRIDE-th class, in nats */
    struct scan_band bands[SCAN_BANDS];
};

static inline float scan_score(const struct scan *scan, size_t scanned_class)
{
    return scan->scores[scanned_class / SCAN_STRIDE];
}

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

static void scan_start(struct scan *scan, struct pool *pool, const struct ripple_model *model)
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

/* Scores the classes within reach_deg of one, and gives the others -INFINITY. Scores far under the highest may be too
 * low. Returns the class that scores highest. Without echoes there are few cells, and a correlation would overlook how
 * unequally the classes are known. */
static size_t scan_about(struct scan *scan, const struct likelihood *likelihood, size_t class_index, double reach_deg)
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

static inline size_t scan_everywhere(struct scan *scan, const struct likelihood *likelihood)
{
    return scan_about(scan, likelihood, 0, 720);
}

/* How far on either side of a class its peak goes. */
static double scan_reach_deg(const struct ripple_model *model, size_t class_index)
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

/* Keeps only the calibrated classes that are clear of the peak at a class, of its slopes and of its side lobes. */
static void scan_keep_strangers(struct scan *scan, size_t class_index)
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

/* The highest local maximum that is out of reach of all these classes; false if there is none. */
static bool scan_next_maximum(const struct scan *scan, const size_t *taken, size_t count, size_t *maximum)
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
            *maximum = i * SCAN_STRIDE;
            highest = score;
        }
    }
    return highest > -INFINITY;
}

/* What a moved microphone leaves beside a match.
 *
 * When it moves across the line to a source, the echoes that have met the side walls an even number of times are those
 * of a place to one side of the source, and the others those of a place as far to the other side. The stronger match
 * looks like any source under noise, but for its faint twin. */

/* In widths of the coherence at 1 Hz: twice the half metre by which a microphone can move and still be matched. */
static const double REACH = 1. / 130;

/* Lower bands are few and slow, and a voice's harmonics meet them by chance. */
static const double LOWEST_HZ = 1200;

/* Standard errors. Chance reaches this at one of the hundred places in reach for one sound in a thousand. */
static const float LEAST_DEVIATIONS = 4.2F;

/* Of the match's own correlation. A source a little off the circle leaves less than this at its mirror images. */
static const float LEAST_SHARE = 0.27F;

/* The twin is as faint in one band as in another, so all are correlated together. */
static inline float deviations(const struct observation *rest, const float *weights, size_t class_index)
{
    const float *energies = matrix_row(rest->model->class_energies, class_index);
    float products[CELLS] = {0}, sum = 0, variance = 1e-9F;
    observation_products(rest, class_index, products);
#pragma omp simd reduction(+ : sum, variance)
    for (size_t c = 0; c < rest->ripple_end; c++) {
        sum += weights[c] * products[c];
        variance += weights[c] * weights[c] * rest->variances[c] * energies[c];
    }
    return sum / sqrtf(variance);
}

/* Looks for the twin of a class in the rest of a sound, from which that class has been removed. Returns false if there
 * is none. */
VECTORISED static bool twin_find(const struct observation *sound, const struct observation *rest, size_t class_index,
                                 size_t *twin)
{
    const struct ripple_model *model = rest->model;
    float weights[CELLS] = {0}, most = 0;
    for (size_t c = 0; c < rest->ripple_end; c++)
        weights[c] = model->shapes[c].top_hz > LOWEST_HZ ? observation_depth(rest, c) / rest->variances[c] : 0;
    const double nearest_deg = scan_reach_deg(model, class_index);
    const double farthest_deg = REACH * model->classes[class_index].coherent_deg_hz;
    for (size_t i = 0; i < model->header->sizes.classes; i += 2) {
        const double apart_deg = ripple_model_apart_deg(model, i, class_index);
        const float found = apart_deg > nearest_deg && apart_deg < farthest_deg ? deviations(rest, weights, i) : 0;
        if (found > most) {
            most = found;
            *twin = i;
        }
    }
    return most > larger(LEAST_DEVIATIONS, LEAST_SHARE * deviations(sound, weights, class_index));
}

enum {
    CLIMB_CLASSES = 3, /* about a peak, that are followed while the stretch is refined */
    STRETCHES = 21,    /* of the wide search: 0.15% apart, a third of a ripple at the top of its band */
};

static const double WIDE_SEARCH_TOP_HZ = 3600;
static const double CONVINCING = 1.6; /* times the least evidence: beyond what a wrong stretch gives */
static const double EXACT_FIT = 0.85; /* which the ripple reaches only within a fraction of a kelvin */
static const double STRETCH_COST = 5; /* nats, for the belief that the temperature has changed at all */

/* The scan may pass beside a narrow peak, and see only this share of it. */
static const float LEAST_SEEN = 0.4F;

static const float HOPELESS_NATS = 4; /* a peak that scans lower than this is credible only by its outline */

struct search {
    const struct ripple_model *model;
    struct features *features;
    struct likelihood likelihood;
    struct scan scan;
    struct observation spare; /* for the sound at other stretches, or less a source */
    struct pool pool;
};

struct search *search_create(const struct ripple_model *model, struct error *err)
{
    struct search *search = NEW(struct search, 1, err);
    if (!search)
        return NULL;
    search->model = model;
    search->features = features_create(err);
    if (search->features) {
        scan_start(&search->scan, &search->pool, model);
        likelihood_start(&search->likelihood, &search->pool, model, search->features);
    }
    if (search->features && pool_ok(&search->pool, err))
        return search;
    search_destroy(search);
    return NULL;
}

void search_destroy(struct search *search)
{
    if (!search)
        return;
    features_destroy(search->features);
    pool_release(&search->pool);
    free(search);
}

void search_read(const struct search *search, struct observation *observation, double stretch)
{
    if (stretch != observation->stretch)
        observation_read(observation, search->features, stretch);
}

/* Weighs up to count classes about one, which stop at an arc's ends. */
static struct class_set weigh_about(struct search *search, const struct observation *observation, size_t class_index,
                                    size_t count, float *evidence)
{
    const struct ripple_sizes sizes = search->model->header->sizes;
    struct class_set run = {.count = MIN(count, sizes.classes)};
    if (sizes.closed)
        run.first = (class_index + sizes.classes - run.count / 2) % sizes.classes;
    else
        run.first = MIN(class_index - MIN(class_index, run.count / 2), sizes.classes - run.count);
    likelihood_observe(&search->likelihood, observation);
    for (size_t i = 0; i < run.count; i++)
        evidence[i] = likelihood_evidence(&search->likelihood, (run.first + i) % sizes.classes);
    return run;
}

static struct match match_about(struct search *search, const struct observation *observation, size_t class_index,
                                size_t count)
{
    float evidence[MATCH_MOST_CLASSES];
    const struct class_set run = weigh_about(search, observation, class_index, count, evidence);
    struct match match = match_resolve(search->model, run, evidence);
    match.expected = observation_expected_nats(observation, match.likeliest_class);
    match.displacement_deg = displacement_deg(observation, match.likeliest_class);
    return match;
}

static struct match match_peak(struct search *search, const struct observation *observation, size_t class_index)
{
    const double reach = scan_reach_deg(search->model, class_index) / search->model->header->spacing_deg;
    return match_about(search, observation, class_index, 2 * (size_t)lround(reach));
}

/* Only the classes that the scan passed over beside this one. */
static struct match match_beside(struct search *search, const struct observation *observation, size_t scanned_class)
{
    return match_about(search, observation, scanned_class, 2 * SCAN_STRIDE - 1);
}

static size_t scan_sound(struct search *search, const struct observation *observation)
{
    likelihood_observe(&search->likelihood, observation);
    return scan_everywhere(&search->scan, &search->likelihood);
}

struct match search_near(struct search *search, const struct observation *observation, size_t class_index,
                         double reach_deg)
{
    if (reach_deg > scan_reach_deg(search->model, class_index)) {
        likelihood_observe(&search->likelihood, observation);
        class_index = scan_about(&search->scan, &search->likelihood, class_index, reach_deg);
    }
    return match_peak(search, observation, class_index);
}

static double stretch_cost(double stretch)
{
    return STRETCH_COST * fmin(fabs(stretch) / 1e-3, 1);
}

static double merit(struct search *search, const struct observation *observation, size_t class_index)
{
    float evidence[CLIMB_CLASSES];
    const size_t count = weigh_about(search, observation, class_index, CLIMB_CLASSES, evidence).count;
    return evidence[vector_largest(evidence, count)] - stretch_cost(observation->stretch);
}

/* Steps uphill, and returns whether it took any step. */
static bool climb(struct search *search, struct observation *observation, size_t class_index, double step)
{
    const double start = observation->stretch;
    double best = merit(search, observation, class_index);
    search->spare = *observation;
    for (int direction = -1; direction <= 1 && observation->stretch == start; direction += 2)
        while (fabs(observation->stretch + direction * step) <= FEATURES_MOST_STRETCH) {
            search_read(search, &search->spare, observation->stretch + direction * step);
            const double next = merit(search, &search->spare, class_index);
            if (!(next > best))
                break;
            best = next;
            *observation = search->spare;
        }
    return observation->stretch != start;
}

/* The ripple is sharp in stretch; the outline needs the long first step. */
static bool refine_stretch(struct search *search, struct observation *observation, size_t class_index)
{
    static const double steps[] = {5e-3, 1e-3, 3.5e-4};
    bool moved = false;
    for (size_t i = ripple_model_is_reverberant(search->model) ? 2 : 0; i < COUNT_OF(steps); i++)
        moved |= climb(search, observation, class_index, steps[i]);
    return moved;
}

/* The stretch at which the lower bands correlate best with any class. */
static double likeliest_stretch(struct search *search, const struct observation *observation)
{
    search->spare = *observation;
    observation_narrow(&search->spare, WIDE_SEARCH_TOP_HZ);
    double likeliest = 0, highest = -INFINITY;
    for (size_t i = 0; i < STRETCHES; i++) {
        search_read(search, &search->spare, FEATURES_MOST_STRETCH * (2 * (double)i / (STRETCHES - 1) - 1));
        const double score = scan_score(&search->scan, scan_sound(search, &search->spare));
        if (score > highest) {
            highest = score;
            likeliest = search->spare.stretch;
        }
    }
    return likeliest;
}

static struct match best_match(struct search *search, const struct observation *observation)
{
    const size_t top = scan_sound(search, observation);
    if (scan_score(&search->scan, top) <= HOPELESS_NATS) {
        const struct match beside_top = match_beside(search, observation, top);
        if (beside_top.evidence <= 0)
            return beside_top;
    }
    return match_peak(search, observation, top);
}

static struct match try_all_stretches(struct search *search, struct observation *observation, struct match best)
{
    const double stretch = likeliest_stretch(search, observation);
    search->spare = *observation;
    search_read(search, &search->spare, stretch);
    if (fabs(stretch - observation->stretch) > 1e-3 &&
        best_match(search, &search->spare).evidence > best.evidence + STRETCH_COST)
        *observation = search->spare;
    return best_match(search, observation);
}

/* Keeps the matches in order of evidence, and only the better of two that have turned out to be one. */
static void add_match(const struct ripple_model *model, struct matches *matches, struct match match)
{
    const double reach_deg = scan_reach_deg(model, match.likeliest_class);
    size_t at = 0;
    while (at < matches->count &&
           ripple_model_apart_deg(model, match.likeliest_class, matches->each[at].likeliest_class) >= reach_deg)
        at++;
    if (at == matches->count)
        matches->count++;
    else if (matches->each[at].evidence >= match.evidence)
        return;
    for (; at > 0 && matches->each[at - 1].evidence < match.evidence; at--)
        matches->each[at] = matches->each[at - 1];
    matches->each[at] = match;
}

static void add_rivals(struct search *search, const struct observation *observation, struct matches *matches)
{
    const struct scan *scan = &search->scan;
    const float least = larger(LEAST_SEEN * scan->scores[vector_largest(scan->scores, scan->count)], HOPELESS_NATS);
    size_t tried[CUE_MOST_PEAKS] = {matches->each[0].likeliest_class};
    for (size_t count = 1; count < CUE_MOST_PEAKS && scan_next_maximum(scan, tried, count, &tried[count]) &&
                           scan_score(scan, tried[count]) > least;
         count++)
        add_match(search->model, matches, match_peak(search, observation, tried[count]));
}

void search_everywhere(struct search *search, struct observation *observation, enum stretching stretching,
                       struct matches *matches)
{
    const struct ripple_model *model = search->model;
    struct match best = best_match(search, observation);
    const bool exact =
        stretching == STRETCH_KNOWN || (ripple_model_is_reverberant(model) && match_fit(model, &best) >= EXACT_FIT);
    if (stretching == STRETCH_ANY && ripple_model_is_reverberant(model) &&
        best.evidence < CONVINCING * match_least_evidence(model, &best))
        best = try_all_stretches(search, observation, best);
    if (!exact && best.evidence > 0 && refine_stretch(search, observation, best.likeliest_class))
        best = best_match(search, observation);
    *matches = (struct matches){{best}, 1};
    add_rivals(search, observation, matches);
}

struct match search_rival(struct search *search, const struct observation *observation, size_t class_index)
{
    size_t maximum = 0;
    scan_keep_strangers(&search->scan, class_index);
    if (!scan_next_maximum(&search->scan, &class_index, 1, &maximum))
        return (struct match){0};
    return match_beside(search, observation, maximum);
}

void search_pattern(const struct search *search, const struct observation *observation, size_t class_index,
                    float *pattern)
{
    const struct ripple_model *model = search->model;
    float values[FEATURES] = {0};
    for (size_t c = 0; c < observation->ripple_end; c++) {
        const int16_t *mean = ripple_model_mean(model, class_index) + model->starts[c];
        const float weight = observation_depth(observation, c) / observation->variances[c] / RIPPLE_MEAN_UNIT;
        for (size_t i = 0, first = model->shapes[c].first; i < model->shapes[c].width; i++)
            values[first + i] = weight * (float)mean[i] * model->scale[first + i];
    }
    features_pattern(search->features, values, observation->stretch, pattern);
}

/* Whether a match stands in what is left of a sound once the best has been removed, and is apart from that. */
static bool is_another_source(struct search *search, const struct observation *rest, const struct match *best,
                              size_t class_index)
{
    if (ripple_model_apart_deg(search->model, class_index, best->likeliest_class) <= match_resolution_deg(best))
        return false;
    const struct match other = match_peak(search, rest, class_index);
    return match_is_credible(search->model, &other);
}

double search_weigh_others(struct search *search, const struct observation *observation, struct matches *matches)
{
    const struct match *best = &matches->each[0];
    if (matches->count == 1 && match_fit(search->model, best) >= RIPPLE_WHOLE_FIT)
        return 0;
    struct observation *rest = &search->spare;
    *rest = *observation;
    observation_remove(rest, best->likeliest_class);
    size_t kept = 1, twin = 0;
    for (size_t i = 1; i < matches->count; i++)
        if (!is_another_source(search, rest, best, matches->each[i].likeliest_class))
            matches->each[kept++] = matches->each[i];
    matches->count = kept;
    return twin_find(observation, rest, best->likeliest_class, &twin) && !is_another_source(search, rest, best, twin)
               ? ripple_model_apart_deg(search->model, twin, best->likeliest_class)
               : 0;
}
