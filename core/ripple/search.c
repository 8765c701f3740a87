#include "core/ripple/search.h"

#include "core/ripple/likelihood.h"

#include <math.h>

enum { SCAN_STRIDE = 3 };

struct search {
    const struct ripple_model *model;
    struct likelihood likelihood;
    struct observation spare; /* for the sound at other stretches, or less a source */
    size_t scanned;
    float scores[RIPPLE_MOST_CLASSES / SCAN_STRIDE + 1]; /* roughly the evidence for the scanned classes, in nats */
};

struct search *search_new(struct pool *pool, const struct ripple_model *model)
{
    struct search *search = POOL_NEW(pool, struct search, 1);
    if (search) {
        search->model = model;
        search->scanned = (model->header->sizes.classes + SCAN_STRIDE - 1) / SCAN_STRIDE;
        likelihood_start(&search->likelihood, pool, model);
    }
    return search;
}

/* The scan: a quick look at every third class, to tell where the likelihood is worth working out. */

/* Noise ruins whole bands, so each of these is correlated alone. */
static const double BAND_TOPS_HZ[] = {1100, 2100, 3600, 5100, INFINITY};

/* Once a class has scored this much, later bands are tried only for those that have this share of its score. */
static const float PLAIN_NATS = 80, CONTENDING_SHARE = 0.15F;

/* Of the filter's whole numbers. No band is so wide that their product with a mean could pass 32 bits. */
static const float FILTER_RMS = 100;

static const float CHANCE_NATS = 8; /* that the best of some hundred unrelated classes reaches */
static const double LEAST_REACH_DEG = 4, REACH_STEPS = 1.25;
enum { LEAST_REACH = 8 };

static float highest_score(const struct search *search)
{
    return search->scores[vector_largest(search->scores, search->scanned)];
}

/* Half the square of the correlation in a run of cells, in standard errors, is about their evidence. */
VECTORISED static void scan_band(struct search *search, const struct observation *observation, size_t first, size_t end)
{
    const struct ripple_model *model = search->model;
    float weights[CELLS], energy = 1e-12F, width = 0;
    for (size_t c = first; c < end; c++) {
        weights[c] = observation_weight(observation, c);
        energy += weights[c] * weights[c] * observation->energies[c];
        width += (float)model->shapes[c].width;
    }
    const float gain = FILTER_RMS * sqrtf(width / energy);
    int16_t filter[RIPPLE_MOST_DIMENSIONS];
    for (size_t c = first; c < end; c++)
        for (size_t d = model->starts[c]; d < model->starts[c + 1]; d++)
            filter[d] = (int16_t)(gain * weights[c] * observation->values[d]);
    const size_t from = model->starts[first], to = model->starts[end];
    const float highest = highest_score(search);
    const float least = highest > PLAIN_NATS ? CONTENDING_SHARE * highest : -CHANCE_NATS;
    for (size_t i = 0; i < search->scanned; i++) {
        if (search->scores[i] < least)
            continue;
        const int16_t *mean = ripple_model_mean(model, i * SCAN_STRIDE);
        int32_t product = 0;
        for (size_t d = from; d < to; d++)
            product += filter[d] * mean[d];
        const float along = (float)MAX(product, 0) * (1 / (FILTER_RMS * RIPPLE_MEAN_UNIT));
        const float mean_energy = vector_sum(matrix_row(model->class_energies, i * SCAN_STRIDE) + first, end - first);
        search->scores[i] += along * along / (2 * mean_energy + 1e-6F);
    }
}

/* Scores the classes within reach_deg of one, and gives the others -INFINITY. Scores far under the highest may be too
 * low. Returns the class that scores highest. Without echoes there are few cells, and a correlation would overlook how
 * unequally the classes are known. */
static size_t scan_about(struct search *search, const struct observation *observation, size_t class_index,
                         double reach_deg)
{
    const struct ripple_model *model = search->model;
    const bool reverberant = ripple_model_is_reverberant(model);
    likelihood_observe(&search->likelihood, observation);
    for (size_t i = 0; i < search->scanned; i++) {
        const bool near = reach_deg >= 360 || ripple_model_apart_deg(model, i * SCAN_STRIDE, class_index) <= reach_deg;
        search->scores[i] = !near         ? -INFINITY
                            : reverberant ? -CHANCE_NATS
                                          : likelihood_evidence(&search->likelihood, i * SCAN_STRIDE);
    }
    for (size_t band = 0, first = 0, end; reverberant && first < observation->ripple_end; band++, first = end) {
        end = ripple_model_band_end(model, first, observation->ripple_end, BAND_TOPS_HZ[band]);
        scan_band(search, observation, first, end);
    }
    return SCAN_STRIDE * vector_largest(search->scores, search->scanned);
}

/* How far on either side of a class its peak goes. */
static double scan_reach_deg(const struct ripple_model *model, size_t class_index)
{
    const double spacing_deg = model->header->spacing_deg;
    const double reach_deg = fmax(REACH_STEPS * model->classes[class_index].step_deg, LEAST_REACH_DEG);
    return fmin(fmax(reach_deg, LEAST_REACH * spacing_deg), MATCH_MOST_CLASSES / 2. * spacing_deg);
}

/* The place next to one, or that one itself at an arc's end. */
static size_t beside(const struct search *search, size_t index, int direction)
{
    const size_t next = index + (size_t)direction;
    return next < search->scanned                ? next
           : search->model->header->sizes.closed ? (next + search->scanned) % search->scanned
                                                 : index;
}

/* Keeps only the calibrated classes that are clear of the peak at a class, of its slopes and of its side lobes. */
static void scan_keep_strangers(struct search *search, size_t class_index)
{
    const size_t top = class_index / SCAN_STRIDE;
    for (int direction = -1; direction <= 1; direction += 2)
        for (size_t at = beside(search, top, direction); search->scores[at] > 0; at = beside(search, at, direction))
            search->scores[at] = -INFINITY;
    const struct ripple_model *model = search->model;
    for (size_t i = 0; i < search->scanned; i++)
        if (model->classes[i * SCAN_STRIDE].sigma_deg < 0 ||
            ripple_model_apart_deg(model, i * SCAN_STRIDE, class_index) < 2 * scan_reach_deg(model, class_index))
            search->scores[i] = -INFINITY;
}

/* The highest local maximum that is out of reach of all these classes; false if there is none. */
static bool scan_next_maximum(const struct search *search, const size_t *taken, size_t count, size_t *maximum)
{
    const struct ripple_model *model = search->model;
    float highest = -INFINITY;
    for (size_t i = 0; i < search->scanned; i++) {
        const float score = search->scores[i];
        bool fresh = score > highest && score >= search->scores[beside(search, i, -1)] &&
                     score >= search->scores[beside(search, i, 1)];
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
        weights[c] = model->shapes[c].top_hz > LOWEST_HZ ? observation_weight(rest, c) : 0;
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

struct match search_near(struct search *search, const struct observation *observation, size_t class_index,
                         double reach_deg)
{
    if (reach_deg > scan_reach_deg(search->model, class_index))
        class_index = scan_about(search, observation, class_index, reach_deg);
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
            observation_read(&search->spare, observation->stretch + direction * step);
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
        observation_read(&search->spare, FEATURES_MOST_STRETCH * (2 * (double)i / (STRETCHES - 1) - 1));
        const double score = search->scores[scan_about(search, &search->spare, 0, 360) / SCAN_STRIDE];
        if (score > highest) {
            highest = score;
            likeliest = search->spare.stretch;
        }
    }
    return likeliest;
}

static struct match best_match(struct search *search, const struct observation *observation)
{
    return match_peak(search, observation, scan_about(search, observation, 0, 360));
}

static struct match try_all_stretches(struct search *search, struct observation *observation, struct match best)
{
    const double stretch = likeliest_stretch(search, observation);
    search->spare = *observation;
    observation_read(&search->spare, stretch);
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
    const float least = larger(LEAST_SEEN * highest_score(search), HOPELESS_NATS);
    size_t tried[SEARCH_MOST_MATCHES] = {matches->each[0].likeliest_class};
    for (size_t count = 1; count < SEARCH_MOST_MATCHES && scan_next_maximum(search, tried, count, &tried[count]) &&
                           search->scores[tried[count] / SCAN_STRIDE] > least;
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
    scan_keep_strangers(search, class_index);
    if (!scan_next_maximum(search, &class_index, 1, &maximum))
        return (struct match){0};
    return match_about(search, observation, maximum, 2 * SCAN_STRIDE - 1); /* the classes that the scan passed over */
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
