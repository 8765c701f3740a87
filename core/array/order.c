#include "core/array/order.h"

enum { MOST_EXCHANGED = 8 }; /* of more capsules, two exchanged ones do not lead the others astray */

#define LEAST_WEIGHT 15   /* of a snapshot that can tell */
#define GOOD_LIKENESS 0.8 /* the mean over the bins, of a snapshot that is explained */
#define FAIR_LIKENESS 0.7
#define SNAPSHOT_WEIGHT 3.0 /* the bins of one snapshot share its echoes, and count as so many */
#define MOST_NATS_EACH 3.F
#define SURE_NATS 5.F
#define DISMISSED_NATS (-3.F)
#define SYMMETRY_SHARE 0.1 /* of the span, by which a distance between capsules may change */
#define REST_S 1.5

/* Channel m is sign[m] times what came in as from[m]. */
struct miswiring {
    size_t from[ARRAY_MOST_CHANNELS];
    size_t inverted; /* past the last channel if there is none */
};

static void exchange(struct miswiring *hypothesis, size_t one, size_t other)
{
    hypothesis->from[one] = other;
    hypothesis->from[other] = one;
}

/* One inverted channel; all moved on; the stereo pairs that a sound server takes for the rear and the centre; or two
 * exchanged. Returns false past the last. */
static bool hypothesis_at(size_t index, size_t channels, struct miswiring *hypothesis)
{
    const size_t inversions = channels > 2 ? channels : 1, shifts = channels - 1, remixes = channels >= 6;
    const size_t shift = index >= inversions && index < inversions + shifts ? index - inversions + 1 : 0;
    hypothesis->inverted = index < inversions ? channels - 1 - index : channels;
    for (size_t m = 0; m < channels; m++)
        hypothesis->from[m] = (m + shift) % channels;
    if (index < inversions + shifts)
        return true;
    index -= inversions + shifts;
    if (index < remixes) {
        exchange(hypothesis, 2, 4);
        exchange(hypothesis, 3, 5);
        return true;
    }
    index -= remixes;
    for (size_t one = 1; one < channels && channels <= MOST_EXCHANGED; index -= one++)
        if (index < one) {
            exchange(hypothesis, one, index);
            return true;
        }
    return false;
}

/* Whether it only turns or mirrors the whole device, so that every sound would fit as well as before. */
static bool is_symmetry(const struct steering *steering, const struct miswiring *hypothesis)
{
    const struct geometry *geometry = &steering->model->header->geometry;
    const float(*place_m)[3] = geometry->place_m;
    const size_t *capsule = steering->capsule, *from = hypothesis->from;
    float most_m = 0;
    for (size_t i = 0; i < steering->channels; i++)
        for (size_t j = 0; j < i; j++)
            most_m =
                larger(fabsf(sqrtf(vector_squared_distance(place_m[capsule[i]], place_m[capsule[j]], 3)) -
                             sqrtf(vector_squared_distance(place_m[capsule[from[i]]], place_m[capsule[from[j]]], 3))),
                       most_m);
    return hypothesis->inverted == steering->channels && most_m < SYMMETRY_SHARE * geometry_span_m(geometry);
}

/* The snapshot's log likelihood for each unit of its weight, at its best point of the grid. likeness takes the mean
 * there. */
VECTORISED static double try_hypothesis(const struct array_search *search, const struct snapshot *snapshot,
                                        const struct miswiring *hypothesis, double *likeness)
{
    const size_t channels = search->steering->channels;
    struct snapshot changed;
    changed.notch = (struct notch){0};
    float scores[SEARCH_MOST_POINTS];
    pack diffuse = {0}, weight = {0};
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        const cpack *metric = search->steering->metric + p * triangle(channels);
        cpack heard[ARRAY_MOST_CHANNELS], *x = changed.x + p * channels;
        memcpy(x, snapshot->x + p * channels, channels * sizeof *x);
        if (snapshot->notch.pattern)
            notch_apply(snapshot->notch.pattern + p * channels,
                        snapshot->notch.depth[p] / (snapshot->notch.depth[p] - 1), channels, x);
        cpack_normalise(x, channels);
        cholesky_colour(metric, channels, x, heard);
        for (size_t m = 0; m < channels; m++)
            x[m] = cpack_scale(heard[hypothesis->from[m]], pack_of(m == hypothesis->inverted ? -1 : 1));
        cholesky_whiten(metric, channels, x, x);
        weight += changed.weight[p] = snapshot->weight[p];
        diffuse += 2 * (float)channels * snapshot->weight[p] *
                   pack_log(pack_smaller(cpack_normalise(x, channels), pack_of(1e4F)));
    }
    const struct array_match match = array_search_find(search, &changed, scores, NULL);
    *likeness = match.likeness;
    return (pack_sum(diffuse) + match.evidence) / pack_sum(weight);
}

/* A fault gains only from a snapshot that it explains well, since sound from several sides at once fits nothing. */
static void weigh_hypotheses(struct order_test *test, const struct array_search *search,
                             const struct snapshot *snapshot, const struct array_match *match)
{
    const bool doubted = test->doubted;
    struct miswiring hypothesis = {.inverted = search->steering->channels};
    for (size_t m = 0; m < search->steering->channels; m++)
        hypothesis.from[m] = m;
    double healthy_likeness = match->likeness;
    const double healthy =
        healthy_likeness < GOOD_LIKENESS ? try_hypothesis(search, snapshot, &hypothesis, &healthy_likeness) : 0;
    for (size_t i = 0; hypothesis_at(i, search->steering->channels, &hypothesis); i++) {
        double likeness = 0, nats = -MOST_NATS_EACH;
        if (healthy_likeness < GOOD_LIKENESS && (!doubted || test->nats[i] > DISMISSED_NATS) &&
            !is_symmetry(search->steering, &hypothesis))
            nats = SNAPSHOT_WEIGHT * (try_hypothesis(search, snapshot, &hypothesis, &likeness) - healthy) - 1;
        nats = fmin(nats, likeness > FAIR_LIKENESS ? 2 * MOST_NATS_EACH : 0);
        test->nats[i] = (float)fmin(fmax(test->nats[i] + fmax(nats, -MOST_NATS_EACH), DISMISSED_NATS), 4 * SURE_NATS);
    }
}

void order_test(struct order_test *test, const struct array_search *search, const struct snapshot *snapshot,
                const struct array_match *match)
{
    const size_t channels = search->steering->channels;
    if (match->weight < LEAST_WEIGHT || test->rest_s > 0)
        return;
    weigh_hypotheses(test, search, snapshot, match);

    struct miswiring hypothesis;
    size_t best = 0, count = 0, close = 0;
    for (; hypothesis_at(count, channels, &hypothesis); count++)
        best = test->nats[count] > test->nats[best] ? count : best;
    for (size_t i = 0; i < count; i++)
        close += test->nats[i] > test->nats[best] - MOST_NATS_EACH;
    hypothesis_at(best, channels, &hypothesis);
    const bool is_sure = test->nats[best] >= SURE_NATS, is_inverted = hypothesis.inverted < channels;
    test->doubted = test->nats[best] > 0;
    test->disordered = test->doubted && !is_inverted && (is_sure || test->disordered);
    test->inverted = is_sure && is_inverted && close == 1 ? 1U << search->steering->capsule[hypothesis.inverted] : 0;
    test->rest_s = test->nats[best] <= DISMISSED_NATS ? REST_S : test->disordered ? REST_S / 4 : 0;
}
