#include "locate/activity.h"

#include "core/cue.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>

enum { FIRST_BIN = 8, WINDOW_FRAMES = 2 * (KIND_BINS - 1), CHANGE_HOPS = 16, RINGING_HOPS = 20 };

/* In a quarter of a second, steady noise seldom has two hops whose power differs by this factor. */
#define STEADY_RANGE 2.5F
#define PAUSE_SHARE 0.1F

bool activity_create(struct pool *pool, struct activity *activity, struct error *err)
{
    activity->framer = framer_new(pool, 1, WINDOW_FRAMES, KIND_HOP_FRAMES);
    activity->stft = stft_new(pool, (struct stft_config){WINDOW_FRAMES, KIND_HOP_FRAMES, STFT_HANN});
    return pool_ok(pool, err);
}

void activity_restart(struct activity *activity)
{
    framer_restart(&activity->framer, 0);
    activity->classifier = (struct kind_classifier){0};
    activity->hops = activity->changed_hop = 0;
    memset(activity->all_kinds, 0, sizeof activity->all_kinds);
}

static bool has_changed(const struct activity *activity)
{
    float least = INFINITY, most = 0;
    for (size_t age = 0; age < MIN(activity->hops, CHANGE_HOPS); age++) {
        least = smaller(activity->power[(activity->hops - 1 - age) % ACTIVITY_HOPS], least);
        most = larger(activity->power[(activity->hops - 1 - age) % ACTIVITY_HOPS], most);
    }
    return most > STEADY_RANGE * least;
}

void activity_hear(struct activity *activity, const float *samples, size_t frames)
{
    while (framer_next(&activity->framer, &samples, &frames)) {
        float power[KIND_BINS], *kinds = activity->kinds[activity->hops % ACTIVITY_HOPS];
        stft_power(activity->stft, framer_window(&activity->framer, 0), power);
        activity->power[activity->hops++ % ACTIVITY_HOPS] = vector_sum(power + FIRST_BIN, KIND_BINS - FIRST_BIN);
        activity->changed_hop = has_changed(activity) ? activity->hops : activity->changed_hop;
        memset(kinds, 0, sizeof activity->kinds[0]);
        if (activity->changed_hop && activity->hops - activity->changed_hop < RINGING_HOPS)
            kind_classify(&activity->classifier, power, kinds);
        for (size_t kind = 0; kind < SOURCE_KINDS; kind++)
            activity->all_kinds[kind] += kinds[kind];
    }
}

static size_t hops_in(const struct activity *activity, double span_s)
{
    return (size_t)fmin(ceil(span_s * CUE_RATE_HZ / KIND_HOP_FRAMES), (double)MIN(activity->hops, ACTIVITY_HOPS));
}

static float mean_power(const struct activity *activity, double span_s)
{
    float mean = 0;
    for (size_t age = 0, hops = hops_in(activity, span_s); age < hops; age++)
        mean += activity->power[(activity->hops - 1 - age) % ACTIVITY_HOPS] / (float)hops;
    return mean;
}

bool activity_is_pause(const struct activity *activity, double span_s, double longer_s)
{
    return mean_power(activity, span_s) < PAUSE_SHARE * mean_power(activity, longer_s);
}

enum source_kind activity_kind(const struct activity *activity, double span_s, double probability[SOURCE_KINDS])
{
    const size_t hops = isinf(span_s) ? 0 : hops_in(activity, span_s);
    float sums[SOURCE_KINDS] = {[KIND_STEADY] = 1e-3F};
    for (size_t kind = 0; isinf(span_s) && kind < SOURCE_KINDS; kind++)
        sums[kind] += (float)activity->all_kinds[kind];
    for (size_t age = 0; age < hops; age++)
        vector_add(sums, 1, activity->kinds[(activity->hops - 1 - age) % ACTIVITY_HOPS], SOURCE_KINDS);
    for (size_t kind = 0; kind < SOURCE_KINDS; kind++)
        probability[kind] = sums[kind] / vector_sum(sums, SOURCE_KINDS);
    return (enum source_kind)vector_largest(sums, SOURCE_KINDS);
}
