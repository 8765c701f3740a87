#include "core/suppress/detect/indicator.h"

#include "core/manifold/filter.h"
#include "core/vector.h"

#include <math.h>

static const size_t NEIGHBOURS = 8;

/* Of the log odds; fitted as the cues' weights are, but with constants that make a transient twice as likely. */
static const struct weights {
    float own, shared, spacing, misfit, constant;
} BLIND = {0.6F, 5.7F, 0, 0, -1.9F}, WITH_EXAMPLES = {0.5F, 4.2F, 0.4F, -2.1F, -3.7F};

/* Copies the two diffusion coordinates that have the largest coefficients in the filter. */
static void pick_coordinates(const struct diffusion_map *map, float *coefficients, struct matrix embedding)
{
    for (size_t axis = 0; axis < MIN(embedding.cols, map->vectors.cols); axis++) {
        size_t best = 0;
        for (size_t j = 1; j < map->vectors.cols; j++)
            best = fabsf(coefficients[j]) > fabsf(coefficients[best]) ? j : best;
        coefficients[best] = 0;
        diffusion_coordinates(map->values + best, 1, matrix_cols(map->vectors, best, 1),
                              matrix_cols(embedding, axis, 1));
    }
}

/* The graph filter (the review, eq. 13) on the onsets' own probabilities. */
static void share(const struct diffusion_map *map, struct matrix probabilities, struct matrix embedding)
{
    float coefficients[MAP_DIMENSIONS + 1];
    const struct matrix dictionary = matrix_view(coefficients, map->vectors.cols + 1, 1);
    filter_graph_learn(map, probabilities, dictionary);
    filter_graph_apply(dictionary, map->vectors, probabilities);
    pick_coordinates(map, coefficients + 1, embedding);
}

/* Where onsets lie far apart, a given misfit to the examples says less. */
static float log_spacing(const struct neighbours *nearest, size_t onset)
{
    const size_t count = MIN(nearest->count, 3);
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += neighbours_row(nearest, onset)[i].squared_distance;
    return logf(sum / (float)count + 0.01F);
}

bool indicator_find(struct pool *pool, const struct survey *survey, struct examples *examples, bool use_graph,
                    struct indicator *indicator, struct error *err)
{
    const size_t count = survey->onset_count;
    *indicator = (struct indicator){POOL_NEW(pool, float, count), matrix_new(pool, count, 2)};
    const struct matrix shared = matrix_new(pool, count, 1);
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        indicator->log_odds[i] = survey->onsets[i].evidence;
        shared.data[i] = probability_of(survey->onsets[i].evidence);
    }
    if (!use_graph || count < 2)
        return true;
    struct event_graph events;
    if (!event_graph_build(pool, onset_patterns(survey->onsets, count), NEIGHBOURS, &events, err))
        return false;
    share(&events.map, shared, indicator->embedding);
    const struct weights weights = examples ? WITH_EXAMPLES : BLIND;
    for (size_t i = 0; i < count; i++) {
        const float misfit = examples ? examples_compare(examples, &survey->onsets[i]).log_misfit : 0;
        indicator->log_odds[i] = weights.own * survey->onsets[i].evidence + weights.shared * shared.data[i] +
                                 weights.spacing * log_spacing(&events.nearest, i) + weights.misfit * misfit +
                                 weights.constant;
    }
    return true;
}

void wells_add(struct wells *wells, float log_odds)
{
    struct well *well = log_odds > 0 ? &wells->transient : &wells->speech;
    well->count++;
    well->sum += log_odds;
    well->sum_of_squares += (double)log_odds * log_odds;
}

double well_spill(struct well well)
{
    if (well.count < 2)
        return NAN;
    const double mean = well.sum / well.count;
    const double variance = fmax(well.sum_of_squares - well.sum * mean, 1e-12) / (well.count - 1);
    return 0.5 * erfc(fabs(mean) / sqrt(2 * variance));
}
