#include "core/ripple/search.h"

#include "core/ripple/displacement.h"
#include "core/ripple/scan.h"
#include "core/ripple/twin.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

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
static struct match glance_at(struct search *search, const struct observation *observation, size_t scanned_class)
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
        const struct match glance = glance_at(search, observation, top);
        if (glance.evidence <= 0)
            return glance;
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
    for (size_t count = 1; count < CUE_MOST_PEAKS && scan_next_summit(scan, tried, count, &tried[count]) &&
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
    size_t summit;
    scan_keep_strangers(&search->scan, class_index);
    if (!scan_next_summit(&search->scan, &class_index, 1, &summit))
        return (struct match){0};
    return glance_at(search, observation, summit);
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
    size_t kept = 1, twin;
    for (size_t i = 1; i < matches->count; i++)
        if (!is_another_source(search, rest, best, matches->each[i].likeliest_class))
            matches->each[kept++] = matches->each[i];
    matches->count = kept;
    return twin_find(observation, rest, best->likeliest_class, &twin) && !is_another_source(search, rest, best, twin)
               ? ripple_model_apart_deg(search->model, twin, best->likeliest_class)
               : 0;
}
