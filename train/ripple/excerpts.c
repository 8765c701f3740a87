#include "train/ripple/excerpts.h"

#include "core/random.h"

static void analyse(struct excerpts *excerpts, const float *samples, size_t frames, struct spectrum_sum *sum)
{
    analyser_feed(excerpts->analyser, samples, frames, sum);
    analyser_finish(excerpts->analyser, sum);
}

static bool extract(struct excerpts *excerpts, const struct spectrum_sum *sum, float *features)
{
    if (!spectrum_from_sum(sum, EMPHASIS_LOUD, &excerpts->spectrum))
        return false;
    features_extract(excerpts->extractor, &excerpts->spectrum, 0, FEATURES, features);
    return true;
}

static void measure_white_noise(struct excerpts *excerpts)
{
    enum { TRIES = 6 };
    struct random random = {1};
    for (size_t t = 0; t < TRIES; t++) {
        float samples[CUE_RATE_HZ], features[FEATURES] = {0};
        struct spectrum_sum sum = {0};
        random_noise(&random, 1, samples, CUE_RATE_HZ);
        analyse(excerpts, samples, CUE_RATE_HZ, &sum);
        extract(excerpts, &sum, features);
        for (size_t i = 0; i < FEATURES; i++)
            excerpts->white_variance[i] += features[i] * features[i] / TRIES;
    }
}

bool excerpts_start(struct pool *pool, const struct take_plan *plan, struct excerpts *excerpts, struct error *err)
{
    excerpts->per_take = 2 * plan->takes < 3 * plan->clouds ? 2 : 1;
    excerpts->features = matrix_new(pool, excerpts->per_take * plan->takes, FEATURES);
    excerpts->each = POOL_NEW(pool, struct excerpt, excerpts->features.rows);
    excerpts->clouds = POOL_NEW(pool, struct cloud_excerpts, plan->clouds);
    if (!pool_ok(pool, err) || !(excerpts->analyser = analyser_create(err)) ||
        !(excerpts->extractor = features_create(err)))
        return false;
    measure_white_noise(excerpts);
    return true;
}

static void add_excerpt(struct excerpts *excerpts, struct cloud_excerpts *cloud, const struct spectrum_sum *sum)
{
    *(cloud->count++ ? &cloud->last_sound : &cloud->first_sound) = *sum;
    const bool usable = extract(excerpts, sum, matrix_row(excerpts->features, excerpts->count));
    excerpts->each[excerpts->count++] = (struct excerpt){spectrum_sum_seconds(sum), usable};
}

void excerpts_add(struct excerpts *excerpts, const struct training_take *take)
{
    struct cloud_excerpts *cloud = &excerpts->clouds[take->cloud];
    if (take->cloud == excerpts->cloud_count)
        excerpts->clouds[excerpts->cloud_count++].first = excerpts->count;
    excerpts->may_move |= take->may_move;
    /* The halves of a moving source must have the same middle: one is the inner quarters, and the other the outer. */
    const size_t frames = take->frames / excerpts->per_take;
    const size_t start = excerpts->per_take == 2 && take->may_move ? frames / 2 : 0;
    struct spectrum_sum sum = {0};
    analyse(excerpts, take->samples + start, frames, &sum);
    add_excerpt(excerpts, cloud, &sum);
    if (excerpts->per_take == 1)
        return;
    sum = (struct spectrum_sum){0};
    if (start)
        analyse(excerpts, take->samples, start, &sum);
    analyse(excerpts, take->samples + start + frames, frames - start, &sum);
    add_excerpt(excerpts, cloud, &sum);
}

void excerpts_end(struct excerpts *excerpts)
{
    analyser_destroy(excerpts->analyser);
    features_destroy(excerpts->extractor);
}
