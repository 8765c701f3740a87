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

static struct miswiring shifted(size_t channels, size_t shift)
{
    struct miswiring hypothesis = {0};
    for (size_t m = 0; m < channels; m++)
        hypothesis.from[m] = (uint8_t)((m + shift) % channels);
    return hypothesis;
}

static struct miswiring exchanged(struct miswiring hypothesis, uint8_t one, uint8_t other)
{
    hypothesis.from[one] = other;
    hypothesis.from[other] = one;
    return hypothesis;
}

/* Unless it only turns or mirrors the whole device, so that every sound would fit as well as before. */
static void add_order(struct order_test *test, const struct steering *steering, struct miswiring hypothesis)
{
    const struct geometry *geometry = &steering->model->header->geometry;
    const size_t *capsule = steering->capsule;
    float most_m = 0;
    for (size_t i = 0; i < steering->channels; i++)
        for (size_t j = 0; j < i; j++) {
            const float apart_m =
                geometry_distance_m(geometry, capsule[hypothesis.from[i]], capsule[hypothesis.from[j]]);
            most_m = larger(fabsf(geometry_distance_m(geometry, capsule[i], capsule[j]) - apart_m), most_m);
        }
    if (most_m >= SYMMETRY_SHARE * geometry_span_m(geometry))
        test->hypotheses[test->count++] = hypothesis;
}

void order_test_restart(struct order_test *test, const struct steering *steering)
{
    const size_t channels = steering->channels;
    const struct miswiring healthy = shifted(channels, 0);
    *test = (struct order_test){0};
    for (size_t m = channels > 2 ? 0 : 1; m < channels; m++) { /* of a pair, it does not matter which */
        test->hypotheses[test->count] = healthy;
        test->hypotheses[test->count++].inverted = 1U << m;
    }
    for (size_t shift = 1; shift < channels; shift++)
        add_order(test, steering, shifted(channels, shift));
    if (channels >= 6) /* the stereo pairs that a sound server takes for the rear and the centre */
        add_order(test, steering, exchanged(exchanged(healthy, 2, 4), 3, 5));
    for (uint8_t one = 1; one < channels && channels <= MOST_EXCHANGED; one++)
        for (uint8_t other = 0; other < one; other++)
            add_order(test, steering, exchanged(healthy, one, other));
}

/* The snapshot's log likelihood for each unit of its weight, at its best point of the grid. likeness takes the mean
 * there. */
VECTORISED static double try_hypothesis(const struct array_search *search, const struct snapshot *snapshot,
                                        const struct miswiring *hypothesis, double *likeness)
{
    const size_t channels = search->steering->channels;
    struct snapshot changed = {0};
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
            x[m] = cpack_scale(heard[hypothesis->from[m]], pack_of(hypothesis->inverted >> m & 1 ? -1 : 1));
        cholesky_whiten(metric, channels, x, x);
        weight += changed.weight[p] = snapshot->weight[p];
        diffuse += 2 * (float)channels * snapshot->weight[p] *
                   pack_log(pack_smaller(cpack_normalise(x, channels), pack_of(1e4F)));
    }
    const struct array_match match = array_search_find(search, &changed);
    *likeness = match.likeness;
    return (pack_sum(diffuse) + match.evidence) / pack_sum(weight);
}

/* A fault gains only from a snapshot that it explains well, since sound from several sides at once fits nothing. */
static void weigh_hypotheses(struct order_test *test, const struct array_search *search,
                             const struct snapshot *snapshot, const struct array_match *match)
{
    const struct miswiring none = shifted(search->steering->channels, 0);
    double healthy_likeness = match->likeness;
    const double healthy =
        healthy_likeness < GOOD_LIKENESS ? try_hypothesis(search, snapshot, &none, &healthy_likeness) : 0;
    for (struct miswiring *one = test->hypotheses; one < test->hypotheses + test->count; one++) {
        double likeness = 0, nats = -MOST_NATS_EACH;
        if (healthy_likeness < GOOD_LIKENESS && (!test->doubted || one->nats > DISMISSED_NATS))
            nats = SNAPSHOT_WEIGHT * (try_hypothesis(search, snapshot, one, &likeness) - healthy) - 1;
        nats = fmin(nats, likeness > FAIR_LIKENESS ? 2 * MOST_NATS_EACH : 0);
        one->nats = (float)fmin(fmax(one->nats + fmax(nats, -MOST_NATS_EACH), DISMISSED_NATS), 4 * SURE_NATS);
    }
}

void order_test(struct order_test *test, const struct array_search *search, const struct snapshot *snapshot,
                const struct array_match *match)
{
    if (match->weight < LEAST_WEIGHT || test->rest_s > 0)
        return;
    weigh_hypotheses(test, search, snapshot, match);

    const struct miswiring *best = test->hypotheses;
    size_t close = 0;
    for (size_t i = 0; i < test->count; i++)
        best = test->hypotheses[i].nats > best->nats ? &test->hypotheses[i] : best;
    for (size_t i = 0; i < test->count; i++)
        close += test->hypotheses[i].nats > best->nats - MOST_NATS_EACH;
    const bool is_sure = best->nats >= SURE_NATS;
    test->doubted = best->nats > 0;
    test->disordered = test->doubted && !best->inverted && (is_sure || test->disordered);
    test->inverted =
        is_sure && best->inverted && close == 1 ? 1U << search->steering->capsule[__builtin_ctz(best->inverted)] : 0;
    test->rest_s = best->nats <= DISMISSED_NATS ? REST_S : test->disordered ? REST_S / 4 : 0;
}
