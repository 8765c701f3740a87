#include "train/place/spans.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "train/place/edges.h"

enum { MOST_UNFOLDINGS = 10 };

/* On the logarithm of a span's degrees per metre: for a single gap, for a long span, and the most without echoes.
 */
static const double GAP_TOLERANCE = 0.45, SPAN_TOLERANCE = 0.2, MOST_TOLERANCE = 1.1;
static const double DRY_RATE_ERROR = 0.2; /* a head or a scatterer changes sound faster in some directions */
static const double LEAST_AGREEING_SHARE = 0.6;
static const double SHORTEST_ARM_M = 0.45, LONGEST_ARM_M = 8; /* of the usual rigs */
static const double IMPOSSIBLE_ARM_M = 15;
static const double PLAINLY_SHORT_DEG = 120; /* two pivots typed this close mean the short way round */

static double label_at(const struct spans *spans, const struct chain *chain, size_t place)
{
    return spans->label_deg[chain->links[place].cloud];
}

static size_t pivot_from(const struct spans *spans, const struct chain *chain, size_t place)
{
    while (place < chain->count && isnan(label_at(spans, chain, place)))
        place++;
    return place;
}

struct span span_from(const struct spans *spans, const struct chain *chain, size_t place)
{
    const size_t from = pivot_from(spans, chain, place);
    return (struct span){chain, from, pivot_from(spans, chain, from + 1)};
}

struct span span_until(const struct spans *spans, const struct chain *chain, size_t place)
{
    for (size_t from = place; from-- > 0;)
        if (!isnan(label_at(spans, chain, from)))
            return (struct span){chain, from, place};
    return (struct span){chain, chain->count, chain->count};
}

/* Forwards, but for a little way back: noise can swap close neighbours. */
double span_deg(const struct spans *spans, struct span span)
{
    return angle_from(-5, label_at(spans, span.chain, span.to) - label_at(spans, span.chain, span.from));
}

double span_m(struct span span)
{
    return span.chain->links[span.to].along_m - span.chain->links[span.from].along_m;
}

double span_excess_deg(const struct spans *spans, struct span span)
{
    return angle_turn(spans->deg_per_m * span_m(span), span_deg(spans, span));
}

static double log_rate(const struct spans *spans, struct span span)
{
    return log(fmax(span_deg(spans, span), 1e-3) / fmax(span_m(span), 1e-6));
}

bool span_agrees(const struct spans *spans, struct span span)
{
    return fabs(span_excess_deg(spans, span)) <= spans->slack_deg ||
           fabs(log_rate(spans, span) - log(spans->deg_per_m)) <=
               fmax(spans->tolerance, GAP_TOLERANCE / sqrt((double)(span.to - span.from)));
}

static double weakest_evidence(const struct spans *spans, struct span span)
{
    double weakest = INFINITY;
    for (const struct link *link = span.chain->links + span.from; link < span.chain->links + span.to; link++)
        weakest = fmin(weakest, separation_between(spans->separations, link[0].cloud, link[1].cloud).evidence);
    return weakest;
}

bool span_is_contradicted(const struct spans *spans, struct span span)
{
    return !span_agrees(spans, span) && weakest_evidence(spans, span) >= spans->usual_evidence / 2;
}

bool span_has_sound_neighbours(const struct spans *spans, struct span span)
{
    const struct span before = span_until(spans, span.chain, span.from), after = span_next(spans, span);
    return (span_exists(before) || span_exists(after)) && (!span_exists(before) || span_agrees(spans, before)) &&
           (!span_exists(after) || span_agrees(spans, after));
}

static void turn_round(struct chain *chain)
{
    chain_reverse(chain->links, chain->count);
    for (size_t i = 0; i < chain->count; i++)
        chain->links[i].along_m *= -1;
}

static void close_ring(struct chain *chain, size_t pivot)
{
    for (size_t i = 0; i < pivot; i++)
        chain->links[i].along_m += chain->round_m;
    chain_reverse(chain->links, pivot);
    chain_reverse(chain->links + pivot, chain->count - pivot);
    chain_reverse(chain->links, chain->count);
    chain->links[chain->count++] = (struct link){chain->links[0].cloud, chain->links[0].along_m + chain->round_m};
}

static bool ask_for_a_third(const struct spans *spans, struct span span, struct error *err)
{
    const double from_deg = label_at(spans, span.chain, span.from), to_deg = label_at(spans, span.chain, span.to);
    return error_set(err,
                     "the pivots at %g and %g degrees do not say which way round the other clouds lie; give an azimuth "
                     "to a cloud in a third direction",
                     fmin(from_deg, to_deg), fmax(from_deg, to_deg));
}

/* Labels rise in the direction in which they add up to the fewest degrees. Fails if that is a tie that matters. */
static bool orient(const struct spans *spans, struct chain *chain, size_t *count, struct error *err)
{
    double excess_deg = 0, travel_deg = 0;
    *count = 0;
    for (struct span span = span_from(spans, chain, 0); span_exists(span); span = span_next(spans, span), ++*count) {
        excess_deg += angle_from(0, span_deg(spans, span)) - angle_from(0, -span_deg(spans, span));
        travel_deg += fabs(angle_turn(0, span_deg(spans, span)));
    }
    if (fabs(excess_deg) < 1 && travel_deg > 179 && chain->count > 2 * (*count + 1))
        return ask_for_a_third(spans, span_from(spans, chain, 0), err);
    if (excess_deg > 0)
        turn_round(chain);
    if (chain->round_m > 0 && *count >= 2)
        close_ring(chain, pivot_from(spans, chain, 0));
    return true;
}

static bool arm_is_plausible(double length_m, double angle_deg)
{
    return length_m >= SHORTEST_ARM_M * angle_deg * RAD_PER_DEG && length_m <= LONGEST_ARM_M * angle_deg * RAD_PER_DEG;
}

/* Two pivots alone do not say which way round the clouds between them lie; the length of the arc may. */
static bool settle_only_span(const struct spans *spans, struct chain *chain, struct error *err)
{
    const struct span span = span_from(spans, chain, 0);
    const double from_deg = label_at(spans, chain, span.from), to_deg = label_at(spans, chain, span.to);
    const bool to_scale = spans->separations->to_scale;
    const bool short_fits = !to_scale || arm_is_plausible(span_m(span), span_deg(spans, span));
    const bool long_fits = !to_scale || arm_is_plausible(span_m(span), 360 - span_deg(spans, span));
    const bool typed_short = fabs(to_deg - from_deg) <= PLAINLY_SHORT_DEG;
    if (chain->count > 2 && (chain->round_m > 0 || (!typed_short && short_fits == long_fits)))
        return ask_for_a_third(spans, span, err);
    if (long_fits && !short_fits)
        turn_round(chain);
    return true;
}

static double gap_deg(const struct spans *spans, struct span span)
{
    return fabs(span_deg(spans, span)) / (double)(span.to - span.from);
}

static double agreement(const struct spans *spans, struct span span)
{
    return span_agrees(spans, span);
}

/* Leaves each span's measure in values, and sets spans->count. */
static double quantile_of(struct spans *spans, const struct chains *chains,
                          double (*measure)(const struct spans *, struct span), double share, double *values)
{
    spans->count = 0;
    for (const struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++)
        for (struct span span = span_from(spans, chain, 0); span_exists(span); span = span_next(spans, span))
            if (span_deg(spans, span) != 0 || span.to - span.from > 1) /* two names for one place tell nothing */
                values[spans->count++] = measure(spans, span);
    return quantile(values, spans->count, share);
}

bool spans_measure(struct spans *spans, struct chains *chains, double *scratch, struct error *err)
{
    size_t count = 0;
    struct chain *spanned = NULL;
    for (struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++) {
        size_t own;
        if (!orient(spans, chain, &own, err))
            return false;
        spanned = own ? chain : spanned;
        count += own;
    }
    if (spanned && count == 1 && !settle_only_span(spans, spanned, err))
        return false;
    const double usual = quantile_of(spans, chains, log_rate, 0.5, scratch);
    spans->deg_per_m = exp(usual);
    spans->rate_error = spans->count >= 4 ? quantile_deviation(scratch, spans->count, usual) : 0;
    if (!spans->separations->to_scale)
        spans->rate_error = fmax(spans->rate_error, DRY_RATE_ERROR);
    spans->tolerance = fmin(fmax(4 * spans->rate_error, SPAN_TOLERANCE),
                            spans->separations->to_scale ? GAP_TOLERANCE : MOST_TOLERANCE);
    spans->slack_deg = fmin(fmax(5 * spans->rate_error, 0.75), 3) * quantile_of(spans, chains, gap_deg, 0.5, scratch);
    spans->usual_evidence = quantile_of(spans, chains, weakest_evidence, 0.5, scratch);
    spans->mostly_agrees = quantile_of(spans, chains, agreement, 1 - LEAST_AGREEING_SHARE, scratch) > 0;
    const double arm_m = 1 / (spans->deg_per_m * RAD_PER_DEG);
    return !(spans->separations->to_scale && spans->mostly_agrees && arm_m > IMPOSSIBLE_ARM_M) ||
           error_set(err,
                     "the clouds sound so far apart for their labels that the loudspeaker would be %.0f m away; check "
                     "that the labels are right, and in degrees",
                     arm_m);
}

/* Returns whether there was any. */
static bool doubt_long_links(const struct spans *spans, const struct chains *chains, uint8_t *doubts)
{
    const size_t clouds = spans->separations->clouds;
    bool any = false;
    for (const struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++)
        for (struct span span = span_from(spans, chain, 0); span_exists(span); span = span_next(spans, span)) {
            if (span.to - span.from == 1 || span_agrees(spans, span))
                continue;
            for (const struct link *link = chain->links + span.from; link < chain->links + span.to; link++)
                if (separation_between(spans->separations, link[0].cloud, link[1].cloud).length_m > EDGES_LONG_M) {
                    doubts[link[1].cloud * clouds + link[0].cloud] = ++doubts[link[0].cloud * clouds + link[1].cloud];
                    any = true;
                }
        }
    return any;
}

static size_t links_between_pivots(const struct spans *spans, const struct chains *chains)
{
    size_t links = 0;
    for (const struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++)
        for (struct span span = span_from(spans, chain, 0); span_exists(span); span = span_next(spans, span))
            links += span.to - span.from;
    return links;
}

bool spans_unfold(struct pool *pool, struct spans *spans, struct chains *chains, double *scratch, struct error *err)
{
    const struct separations *separations = spans->separations;
    uint8_t *doubts = POOL_NEW(pool, uint8_t, separations->clouds * separations->clouds);
    if (!pool_ok(pool, err))
        return false;
    struct spans tried_spans = *spans;
    struct chains tried = *chains;
    for (size_t round = 1; separations->to_scale && doubt_long_links(&tried_spans, &tried, doubts); round++) {
        struct error unexplained;
        if (!chains_find(pool, separations, doubts, &tried, err))
            return false;
        if (round == MOST_UNFOLDINGS || !spans_measure(&tried_spans, &tried, scratch, &unexplained))
            return true;
    }
    /* Breaking a chain also ends its disagreement, but mends nothing. */
    if (links_between_pivots(&tried_spans, &tried) >= links_between_pivots(spans, chains)) {
        *spans = tried_spans;
        *chains = tried;
    }
    return true;
}
