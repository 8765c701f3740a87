#include "core/ripple/history.h"

#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_HOPS = 2, RING = HISTORY_HOPS + 1 };

/* What has been worked out about some of the newest hops. */
struct summed_hops {
    size_t hops; /* 0 once it is out of date */
    struct spectrum_sum sum;
    bool has_spectrum[EMPHASES];
    struct spectrum spectra[EMPHASES];
};

struct history {
    struct analyser *analyser;
    struct spectrum_sum *ring; /* of hops, if live; the one after the newest is being filled */
    size_t filling, remembered;
    struct summed_hops whole, part;
};

struct history *history_create(bool live, struct error *err)
{
    struct history *history = NEW(struct history, 1, err);
    if (history && (history->analyser = analyser_create(err)) != NULL &&
        (!live || (history->ring = NEW(struct spectrum_sum, RING, err)) != NULL))
        return history;
    history_destroy(history);
    return NULL;
}

void history_destroy(struct history *history)
{
    if (!history)
        return;
    analyser_destroy(history->analyser);
    free(history->ring);
    free(history);
}

static struct spectrum_sum *being_filled(struct history *history)
{
    return history->ring ? &history->ring[history->filling] : &history->whole.sum;
}

/* The newest whole hop has age 1. */
static const struct spectrum_sum *hop_of_age(const struct history *history, size_t age)
{
    return &history->ring[(history->filling + RING - age) % RING];
}

static void outdate(struct summed_hops *span)
{
    span->hops = 0;
    span->has_spectrum[EMPHASIS_LOUD] = span->has_spectrum[EMPHASIS_QUIET] = false;
}

void history_restart(struct history *history)
{
    analyser_finish(history->analyser, NULL);
    *being_filled(history) = (struct spectrum_sum){0};
    history->remembered = 0;
    outdate(&history->whole);
}

void history_feed(struct history *history, const float *samples, size_t frames)
{
    for (size_t at = 0, count; at < frames; at += count) {
        const size_t wanted = analyser_wanted_frames(history->analyser);
        count = MIN(frames - at, wanted);
        analyser_feed(history->analyser, samples + at, count, being_filled(history));
        if (count < wanted)
            continue;
        outdate(&history->whole);
        outdate(&history->part);
        if (history->ring) {
            history->filling = (history->filling + 1) % RING;
            *being_filled(history) = (struct spectrum_sum){0};
            history->remembered = MIN(history->remembered + 1, HISTORY_HOPS);
        }
    }
}

void history_finish(struct history *history)
{
    analyser_finish(history->analyser, &history->whole.sum);
    outdate(&history->whole);
}

/* NULL if too few hops have been heard. */
static struct summed_hops *sum_up(struct history *history, double span_s)
{
    if (!history->ring)
        return &history->whole;
    const double wanted = round((span_s - HISTORY_SPAN_S(1)) * CUE_RATE_HZ / SPECTRUM_HOP_FRAMES) + 1;
    const size_t hops = (size_t)fmin(fmax(wanted, FEWEST_HOPS), (double)history->remembered);
    if (hops < FEWEST_HOPS)
        return NULL;
    struct summed_hops *span = hops == history->remembered ? &history->whole : &history->part;
    if (hops != span->hops) {
        outdate(span);
        span->sum = (struct spectrum_sum){0};
        while (span->hops < hops)
            spectrum_sum_add(&span->sum, hop_of_age(history, ++span->hops));
    }
    return span;
}

const struct spectrum_sum *history_sum(struct history *history, double span_s)
{
    const struct summed_hops *span = sum_up(history, span_s);
    return span && span->sum.windows ? &span->sum : NULL;
}

const struct spectrum *history_spectrum(struct history *history, double span_s, enum emphasis emphasis)
{
    struct summed_hops *span = sum_up(history, span_s);
    if (span && !span->has_spectrum[emphasis])
        span->has_spectrum[emphasis] = spectrum_from_sum(&span->sum, emphasis, &span->spectra[emphasis]);
    return span && span->has_spectrum[emphasis] ? &span->spectra[emphasis] : NULL;
}

VECTORISED double history_age_s(struct history *history, double span_s, enum emphasis emphasis, const float *pattern)
{
    const struct summed_hops *span = sum_up(history, span_s);
    float filter[SPECTRUM_BINS];
    for (size_t k = 0; k < SPECTRUM_BINS; k++)
        filter[k] = pattern[k] / span->sum.weight[emphasis][k];
    double total = 0, moment = 0;
    for (size_t age = 1; age <= span->hops; age++) {
        const struct spectrum_sum *hop = hop_of_age(history, age);
        const double brought =
            vector_dot_difference(filter, hop->weighted[emphasis], hop->weight[emphasis], SPECTRUM_BINS);
        total += brought;
        moment += brought * (double)age;
    }
    const double oldest = (double)span->hops,
                 age = total > 0 ? fmin(fmax(moment / total, 1), oldest) : (oldest + 1) / 2;
    return spectrum_sum_seconds(being_filled(history)) + HISTORY_SPAN_S(2 * age - 1) / 2;
}
