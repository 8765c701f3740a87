#include "train/place/pivots.h"

#include "core/angle.h"
#include "train/place/constants.h"
#include "train/place/spans.h"

/* Past the last pivot, clouds are placed only while they are sure enough for an answer, which may have 2.5 degrees. */
static const double MOST_BEYOND_SIGMA_DEG = 2;

/* Slips in shorter spans are left to slips.h. */
enum { FEWEST_SPANS_TO_OVERRULE = 3, FEWEST_GAPS_TO_SLIP = 4 };

struct naming {
    const struct corpus_cloud *clouds;
    struct spans spans;
    struct site *of_cloud; /* with an azimuth of NaN until it is placed */
};

static const struct corpus_cloud *cloud_at(const struct naming *naming, const struct chain *chain, size_t place)
{
    return &naming->clouds[chain->links[place].cloud];
}

/* Whether a cloud sounds like the pivots next to its label, by the standard of its neighbours in the chain. */
static bool fits_its_label(const struct spans *spans, const struct chain *chain, size_t place)
{
    const size_t cloud = chain->links[place].cloud, beside = chain->links[place ? place - 1 : 1].cloud;
    const float standard = separation_between(spans->separations, cloud, beside).evidence;
    for (int direction = -1; direction <= 1; direction += 2) {
        size_t nearest = cloud;
        double least_deg = 90; /* beyond that lies the far end of an arc, and no neighbour */
        for (size_t other = 0; other < spans->separations->clouds; other++) {
            const double apart_deg = angle_from(0, direction * (spans->label_deg[other] - spans->label_deg[cloud]));
            if (other != cloud && !isnan(spans->label_deg[other]) && apart_deg < least_deg) {
                least_deg = apart_deg;
                nearest = other;
            }
        }
        if (separation_between(spans->separations, cloud, nearest).evidence > standard / 4)
            return true;
    }
    return false;
}

/* A wrong label lengthens the span on one side by what it shortens the other. A pivot at a chain's end has one span. */
static bool is_mislabelled(const struct spans *spans, struct span before, struct span after)
{
    if (!span_exists(before) || !span_exists(after)) {
        const struct span only = span_exists(before) ? before : after;
        return span_exists(only) && span_is_contradicted(spans, only) && span_has_sound_neighbours(spans, only);
    }
    const struct span both = {before.chain, before.from, after.to};
    const double least_deg = fmin(fabs(span_excess_deg(spans, before)), fabs(span_excess_deg(spans, after)));
    return (span_is_contradicted(spans, before) || span_is_contradicted(spans, after)) && span_agrees(spans, both) &&
           fabs(span_excess_deg(spans, both)) < least_deg / 2 && span_has_sound_neighbours(spans, both);
}

static void overrule_labels(const struct spans *spans, const struct chain *chain)
{
    for (size_t place = 0; place < chain->count; place++) {
        double *label_deg = &spans->label_deg[chain->links[place].cloud];
        if (!isnan(*label_deg) &&
            is_mislabelled(spans, span_until(spans, chain, place), span_from(spans, chain, place)) &&
            !fits_its_label(spans, chain, place))
            *label_deg = NAN;
    }
}

static void place(struct naming *naming, const struct chain *chain, size_t at, double azimuth_deg, double sigma_deg)
{
    struct site *site = &naming->of_cloud[chain->links[at].cloud];
    site->azimuth_deg = azimuth_deg;
    site->sigma_deg = sigma_deg;
}

/* The error between two pivots grows as a Brownian bridge does. */
static void interpolate(struct naming *naming, struct span span)
{
    const struct link *links = span.chain->links;
    const double degrees = span_deg(&naming->spans, span);
    double variance_m2 = 0;
    for (size_t at = span.from; at < span.to; at++) {
        const struct separation gap =
            separation_between(naming->spans.separations, links[at].cloud, links[at + 1].cloud);
        const double length_m = links[at + 1].along_m - links[at].along_m;
        variance_m2 += fmin(gap.variance_m2, pow(length_m / 2, 2)) + pow(GAP_ERROR * length_m, 2);
    }
    const double middle_sigma_deg =
        fabs(degrees) / 2 * fmax(sqrt(variance_m2) / fmax(span_m(span), 1e-9), naming->spans.rate_error);
    for (size_t at = span.from + 1; at < span.to; at++) {
        const double share = (links[at].along_m - links[span.from].along_m) / fmax(span_m(span), 1e-9);
        place(naming, span.chain, at, naming->spans.label_deg[links[span.from].cloud] + share * degrees,
              2 * middle_sigma_deg * sqrt(share * (1 - share)));
    }
}

/* With no pivot to end them, the gaps may all err in one direction. */
static void extrapolate(struct naming *naming, const struct chain *chain, size_t pivot, int direction)
{
    const double label_deg = naming->spans.label_deg[chain->links[pivot].cloud];
    /* If a pivot far out there was not believed, the map may as well be what is wrong. */
    for (size_t at = pivot + 2 * (size_t)direction; at < chain->count; at += (size_t)direction)
        if (!isnan(cloud_at(naming, chain, at)->label_deg))
            return;
    for (size_t at = pivot + (size_t)direction; at < chain->count; at += (size_t)direction) {
        const double degrees = naming->spans.deg_per_m * (chain->links[at].along_m - chain->links[pivot].along_m);
        const double sigma_deg = fabs(degrees) * fmax(GAP_ERROR, naming->spans.rate_error);
        const size_t cloud = chain->links[at].cloud, last = chain->links[at - (size_t)direction].cloud;
        /* No pivot vouches for a weak link out here. */
        if (sigma_deg > MOST_BEYOND_SIGMA_DEG ||
            separation_between(naming->spans.separations, last, cloud).evidence < SEPARATION_LEAST_EVIDENCE)
            break;
        place(naming, chain, at, label_deg + degrees, sigma_deg);
    }
}

static void place_chain(struct naming *naming, const struct chain *chain)
{
    const struct spans *spans = &naming->spans;
    for (struct span span = span_from(spans, chain, 0); span_exists(span); span = span_next(spans, span)) {
        if (!span_agrees(spans, span))
            continue;
        interpolate(naming, span);
        if (span.from == span_from(spans, chain, 0).from)
            extrapolate(naming, chain, span.from, -1);
        if (!span_exists(span_next(spans, span)))
            extrapolate(naming, chain, span.to, 1);
    }
}

/* A model of a few pivots is not what a user wants who recorded many clouds between them. */
static bool explain_failure(const struct naming *naming, const struct chains *chains, size_t placed, struct error *err)
{
    const struct spans *spans = &naming->spans;
    for (const struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++)
        for (struct span span = span_from(spans, chain, 0); span_exists(span); span = span_next(spans, span))
            if (!span_agrees(spans, span) && span.to - span.from > 2)
                return error_set(err,
                                 "pivots %s and %s are labelled %g and %g degrees, but by the other pivots they sound "
                                 "%.0f degrees apart; check the labels, and add pivots so that a wrong one stands out. "
                                 "If they are right, the room may be symmetric about the microphone: label every "
                                 "cloud, or move the microphone and record again",
                                 cloud_at(naming, chain, span.from)->name, cloud_at(naming, chain, span.to)->name,
                                 cloud_at(naming, chain, span.from)->label_deg,
                                 cloud_at(naming, chain, span.to)->label_deg, spans->deg_per_m * span_m(span));
    return error_set(err,
                     "only %zu of the %zu clouds could be placed; move the loudspeaker at most 10 cm from one cloud to "
                     "the next, or give more of them an azimuth",
                     placed, spans->separations->clouds);
}

/* With few pivots a slip shows as one span that is too short or too long, among many that agree closely. */
static bool check_spans(const struct naming *naming, const struct chain *chain, struct error *err)
{
    const struct spans *spans = &naming->spans;
    for (struct span span = span_from(spans, chain, 0); span_exists(span); span = span_next(spans, span)) {
        const bool slight = fabs(span_excess_deg(spans, span)) < span_deg(spans, span) / 2; /* or else it is a fold */
        if (span.to - span.from >= FEWEST_GAPS_TO_SLIP && slight && span_is_contradicted(spans, span) &&
            span_has_sound_neighbours(spans, span))
            return error_set(err,
                             "pivots %s and %s are labelled %g and %g degrees, but by the other pivots they sound %.0f "
                             "degrees apart. Either the turntable slipped between them, or the labels on one side are "
                             "wrong; record the sweep again, or mend the labels",
                             cloud_at(naming, chain, span.from)->name, cloud_at(naming, chain, span.to)->name,
                             cloud_at(naming, chain, span.from)->label_deg, cloud_at(naming, chain, span.to)->label_deg,
                             spans->deg_per_m * span_m(span));
    }
    return true;
}

bool pivots_calibrate(struct pool *pool, const struct circle_of_clouds *circle, struct chains *heard,
                      struct site *sites, struct error *err)
{
    const size_t count = circle->separations.clouds;
    struct naming naming = {circle->clouds, {&circle->separations, .label_deg = circle->label_deg}, sites};
    double *scratch = POOL_NEW(pool, double, count);
    if (!chains_find(pool, &circle->separations, NULL, heard, err) ||
        !spans_measure(&naming.spans, heard, scratch, err))
        return false;
    struct chains chains = *heard;
    if (!spans_unfold(pool, &naming.spans, &chains, scratch, err))
        return false;
    const bool may_overrule = naming.spans.mostly_agrees && naming.spans.count >= FEWEST_SPANS_TO_OVERRULE;
    for (size_t c = 0; may_overrule && c < chains.count; c++)
        overrule_labels(&naming.spans, &chains.chains[c]);
    for (size_t c = 0; may_overrule && circle->separations.to_scale && c < chains.count; c++)
        if (!check_spans(&naming, &chains.chains[c], err))
            return false;
    for (size_t n = 0; n < count; n++)
        sites[n] = (struct site){n, .azimuth_deg = circle->label_deg[n]};
    for (size_t c = 0; naming.spans.mostly_agrees && c < chains.count; c++)
        place_chain(&naming, &chains.chains[c]);
    size_t placed = 0;
    for (size_t n = 0; n < count; n++)
        placed += !isnan(sites[n].azimuth_deg);
    return 2 * placed >= count || explain_failure(&naming, &chains, placed, err);
}
