#include "train/place/spans.h"

#include "core/angle.h"
#include "core/quantile.h"

/* On the logarithm of a span's degrees per metre: for a single gap, for a long span, and the most without echoes.
 */
static const double GAP_TOLERANCE = 0.45, SPAN_TOLERANCE = 0.2, MOST_TOLERANCE = 1.1;
static const double DRY_RATE_ERROR = 0.2; /* a head or a scatterer changes sound faster in some directions */
static const double LEAST_AGREEING_SHARE = 0.6;
static const double SHORTEST_ARM_M = 0.45, LONGEST_ARM_M = 8; /* of the usual rigs */
static const double IMPOSSIBLE_ARM_M = 15;
static const double PLAINLY_SHORT_DEG = 120; /* two pivots typed this close mean the short way round */

static double label_at(const struct survey *survey, const struct chain *chain, size_t place)
{
    return survey->label_deg[chain->links[place].cloud];
}

static size_t pivot_from(const struct survey *survey, const struct chain *chain, size_t place)
{
    while (place < chain->count && isnan(label_at(survey, chain, place)))
        place++;
    return place;
}

struct span span_from(const struct survey *survey, const struct chain *chain, size_t place)
{
    const size_t from = pivot_from(survey, chain, place);
    return (struct span){chain, from, pivot_from(survey, chain, from + 1)};
}

struct span span_until(const struct survey *survey, const struct chain *chain, size_t place)
{
    for (size_t from = place; from-- > 0;)
        if (!isnan(label_at(survey, chain, from)))
            return (struct span){chain, from, place};
    return (struct span){chain, chain->count, chain->count};
}

/* Forwards, but for a little way back: noise can swap close neighbours. */
double span_deg(const struct survey *survey, struct span span)
{
    return angle_from(-5, label_at(survey, span.chain, span.to) - label_at(survey, span.chain, span.from));
}

double span_m(struct span span)
{
    return span.chain->links[span.to].along_m - span.chain->links[span.from].along_m;
}

double span_excess_deg(const struct survey *survey, struct span span)
{
    return angle_turn(survey->deg_per_m * span_m(span), span_deg(survey, span));
}

static double log_rate(const struct survey *survey, struct span span)
{
    return log(fmax(span_deg(survey, span), 1e-3) / fmax(span_m(span), 1e-6));
}

bool span_agrees(const struct survey *survey, struct span span)
{
    return fabs(span_excess_deg(survey, span)) <= survey->slack_deg ||
           fabs(log_rate(survey, span) - log(survey->deg_per_m)) <=
               fmax(survey->tolerance, GAP_TOLERANCE / sqrt((double)(span.to - span.from)));
}

static double weakest_evidence(const struct survey *survey, struct span span)
{
    double weakest = INFINITY;
    for (const struct link *link = span.chain->links + span.from; link < span.chain->links + span.to; link++)
        weakest = fmin(weakest, separation_between(survey->separations, link[0].cloud, link[1].cloud).evidence);
    return weakest;
}

bool span_is_contradicted(const struct survey *survey, struct span span)
{
    return !span_agrees(survey, span) && weakest_evidence(survey, span) >= survey->usual_evidence / 2;
}

bool span_has_sound_neighbours(const struct survey *survey, struct span span)
{
    const struct span before = span_until(survey, span.chain, span.from), after = span_next(survey, span);
    return (span_exists(before) || span_exists(after)) && (!span_exists(before) || span_agrees(survey, before)) &&
           (!span_exists(after) || span_agrees(survey, after));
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

static bool ask_for_a_third(const struct survey *survey, struct span span, struct error *err)
{
    const double from_deg = label_at(survey, span.chain, span.from), to_deg = label_at(survey, span.chain, span.to);
    return error_set(err,
                     "the pivots at %g and %g degrees do not say which way round the other clouds lie; give an azimuth "
                     "to a cloud in a third direction",
                     fmin(from_deg, to_deg), fmax(from_deg, to_deg));
}

/* Labels rise in the direction in which they add up to the fewest degrees. Fails if that is a tie that matters. */
static bool orient(const struct survey *survey, struct chain *chain, size_t *spans, struct error *err)
{
    double excess_deg = 0, travel_deg = 0;
    *spans = 0;
    for (struct span span = span_from(survey, chain, 0); span_exists(span); span = span_next(survey, span), ++*spans) {
        excess_deg += angle_from(0, span_deg(survey, span)) - angle_from(0, -span_deg(survey, span));
        travel_deg += fabs(angle_turn(0, span_deg(survey, span)));
    }
    if (fabs(excess_deg) < 1 && travel_deg > 179 && chain->count > 2 * (*spans + 1))
        return ask_for_a_third(survey, span_from(survey, chain, 0), err);
    if (excess_deg > 0)
        turn_round(chain);
    if (chain->round_m > 0 && *spans >= 2)
        close_ring(chain, pivot_from(survey, chain, 0));
    return true;
}

static bool arm_is_plausible(double length_m, double angle_deg)
{
    return length_m >= SHORTEST_ARM_M * angle_deg * RAD_PER_DEG && length_m <= LONGEST_ARM_M * angle_deg * RAD_PER_DEG;
}

/* Two pivots alone do not say which way round the clouds between them lie; the length of the arc may. */
static bool settle_only_span(const struct survey *survey, struct chain *chain, struct error *err)
{
    const struct span span = span_from(survey, chain, 0);
    const double from_deg = label_at(survey, chain, span.from), to_deg = label_at(survey, chain, span.to);
    const bool to_scale = survey->separations->to_scale;
    const bool short_fits = !to_scale || arm_is_plausible(span_m(span), span_deg(survey, span));
    const bool long_fits = !to_scale || arm_is_plausible(span_m(span), 360 - span_deg(survey, span));
    const bool typed_short = fabs(to_deg - from_deg) <= PLAINLY_SHORT_DEG;
    if (chain->count > 2 && (chain->round_m > 0 || (!typed_short && short_fits == long_fits)))
        return ask_for_a_third(survey, span, err);
    if (long_fits && !short_fits)
        turn_round(chain);
    return true;
}

static double gap_deg(const struct survey *survey, struct span span)
{
    return fabs(span_deg(survey, span)) / (double)(span.to - span.from);
}

static double agreement(const struct survey *survey, struct span span)
{
    return span_agrees(survey, span);
}

/* Leaves each span's measure in values, and sets survey->spans. */
static double quantile_of(struct survey *survey, const struct chains *chains,
                          double (*measure)(const struct survey *, struct span), double share, double *values)
{
    survey->spans = 0;
    for (const struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++)
        for (struct span span = span_from(survey, chain, 0); span_exists(span); span = span_next(survey, span))
            if (span_deg(survey, span) != 0 || span.to - span.from > 1) /* two names for one place tell nothing */
                values[survey->spans++] = measure(survey, span);
    return quantile(values, survey->spans, share);
}

bool spans_survey(struct survey *survey, struct chains *chains, double *scratch, struct error *err)
{
    size_t spans = 0;
    struct chain *spanned = NULL;
    for (struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++) {
        size_t own;
        if (!orient(survey, chain, &own, err))
            return false;
        spanned = own ? chain : spanned;
        spans += own;
    }
    if (spanned && spans == 1 && !settle_only_span(survey, spanned, err))
        return false;
    const double usual = quantile_of(survey, chains, log_rate, 0.5, scratch);
    survey->deg_per_m = exp(usual);
    survey->rate_error = survey->spans >= 4 ? quantile_deviation(scratch, survey->spans, usual) : 0;
    if (!survey->separations->to_scale)
        survey->rate_error = fmax(survey->rate_error, DRY_RATE_ERROR);
    survey->tolerance = fmin(fmax(4 * survey->rate_error, SPAN_TOLERANCE),
                             survey->separations->to_scale ? GAP_TOLERANCE : MOST_TOLERANCE);
    survey->slack_deg =
        fmin(fmax(5 * survey->rate_error, 0.75), 3) * quantile_of(survey, chains, gap_deg, 0.5, scratch);
    survey->usual_evidence = quantile_of(survey, chains, weakest_evidence, 0.5, scratch);
    survey->mostly_agrees = quantile_of(survey, chains, agreement, 1 - LEAST_AGREEING_SHARE, scratch) > 0;
    const double arm_m = 1 / (survey->deg_per_m * RAD_PER_DEG);
    return !(survey->separations->to_scale && survey->mostly_agrees && arm_m > IMPOSSIBLE_ARM_M) ||
           error_set(err,
                     "the clouds sound so far apart for their labels that the loudspeaker would be %.0f m away; check "
                     "that the labels are right, and in degrees",
                     arm_m);
}
