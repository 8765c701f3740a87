#include "train/place/pivots.h"

#include "core/angle.h"
#include "core/ripple/peak.h"
#include "train/place/edges.h"
#include "train/place/spans.h"

/* As shares of the length: what a gap between neighbours is off by besides its noise, as measured in simulated and real
 * rooms, and the least that is assumed past the last pivot. */
static const double GAP_ERROR = 0.08, BEYOND_ERROR = 0.1;
static const double MOST_BEYOND_SIGMA_DEG = 2;

enum { FEWEST_SPANS_TO_OVERRULE = 3 };

struct naming {
    const struct corpus *corpus;
    struct suspects *suspects;
    struct survey survey;
    struct site *of_cloud; /* with an azimuth of NaN until it is placed */
};

static const struct corpus_cloud *cloud_at(const struct naming *cal, const struct chain *chain, size_t place)
{
    return &cal->corpus->clouds[chain->links[place].cloud];
}

/* Whether a cloud sounds like the pivots next to its label, by the standard of its neighbours in the chain. */
static bool fits_its_label(const struct survey *survey, const struct chain *chain, size_t place)
{
    const size_t cloud = chain->links[place].cloud, beside = chain->links[place ? place - 1 : 1].cloud;
    const float standard = separation_between(survey->separations, cloud, beside).evidence;
    for (int direction = -1; direction <= 1; direction += 2) {
        size_t nearest = cloud;
        double least_deg = 360;
        for (size_t other = 0; other < survey->separations->clouds; other++) {
            const double apart_deg = angle_from(0, direction * (survey->label_deg[other] - survey->label_deg[cloud]));
            if (other != cloud && !isnan(survey->label_deg[other]) && apart_deg < least_deg) {
                least_deg = apart_deg;
                nearest = other;
            }
        }
        if (separation_between(survey->separations, cloud, nearest).evidence > standard / 4)
            return true;
    }
    return false;
}

/* A wrong label lengthens the span on one side by what it shortens the other. A pivot at a chain's end has one span. */
static bool is_mislabelled(const struct survey *survey, struct span before, struct span after)
{
    if (!span_exists(before) || !span_exists(after)) {
        const struct span only = span_exists(before) ? before : after;
        return span_exists(only) && span_is_contradicted(survey, only) && span_has_sound_neighbours(survey, only);
    }
    const struct span both = {before.chain, before.from, after.to};
    const double least_deg = fmin(fabs(span_excess_deg(survey, before)), fabs(span_excess_deg(survey, after)));
    return (span_is_contradicted(survey, before) || span_is_contradicted(survey, after)) && span_agrees(survey, both) &&
           fabs(span_excess_deg(survey, both)) < least_deg / 2 && span_has_sound_neighbours(survey, both);
}

static void overrule_labels(const struct survey *survey, const struct chain *chain)
{
    for (size_t place = 0; place < chain->count; place++) {
        double *label_deg = &survey->label_deg[chain->links[place].cloud];
        if (!isnan(*label_deg) &&
            is_mislabelled(survey, span_until(survey, chain, place), span_from(survey, chain, place)) &&
            !fits_its_label(survey, chain, place))
            *label_deg = NAN;
    }
}

static void place(struct naming *cal, const struct chain *chain, size_t at, double azimuth_deg, double sigma_deg)
{
    struct site *site = &cal->of_cloud[chain->links[at].cloud];
    site->azimuth_deg = azimuth_deg;
    site->sigma_deg = sigma_deg;
}

/* The error between two pivots grows as a Brownian bridge does. */
static void interpolate(struct naming *cal, struct span span)
{
    const struct link *links = span.chain->links;
    const double degrees = span_deg(&cal->survey, span);
    double variance_m2 = 0;
    for (size_t at = span.from; at < span.to; at++) {
        const struct separation gap = separation_between(cal->survey.separations, links[at].cloud, links[at + 1].cloud);
        const double length_m = links[at + 1].along_m - links[at].along_m;
        variance_m2 += fmin(gap.variance_m2, pow(length_m / 2, 2)) + pow(GAP_ERROR * length_m, 2);
    }
    const double middle_sigma_deg =
        fabs(degrees) / 2 * fmax(sqrt(variance_m2) / fmax(span_m(span), 1e-9), cal->survey.rate_error);
    for (size_t at = span.from + 1; at < span.to; at++) {
        const double share = (links[at].along_m - links[span.from].along_m) / fmax(span_m(span), 1e-9);
        place(cal, span.chain, at, cal->survey.label_deg[links[span.from].cloud] + share * degrees,
              2 * middle_sigma_deg * sqrt(share * (1 - share)));
    }
}

static void extrapolate(struct naming *cal, const struct chain *chain, size_t pivot, int direction)
{
    const double label_deg = cal->survey.label_deg[chain->links[pivot].cloud];
    /* If a pivot far out there was not believed, the map may as well be what is wrong. */
    for (size_t at = pivot + 2 * (size_t)direction; at < chain->count; at += (size_t)direction)
        if (!isnan(cloud_at(cal, chain, at)->label_deg))
            return;
    for (size_t at = pivot + (size_t)direction; at < chain->count; at += (size_t)direction) {
        const double degrees = cal->survey.deg_per_m * (chain->links[at].along_m - chain->links[pivot].along_m);
        const double sigma_deg = fabs(degrees) * fmax(BEYOND_ERROR, cal->survey.rate_error);
        const size_t cloud = chain->links[at].cloud, last = chain->links[at - (size_t)direction].cloud;
        /* No pivot vouches for a weak link out here. */
        if (sigma_deg > MOST_BEYOND_SIGMA_DEG ||
            separation_between(cal->survey.separations, last, cloud).evidence < EDGES_LEAST_EVIDENCE)
            break;
        place(cal, chain, at, label_deg + degrees, sigma_deg);
    }
}

static void place_chain(struct naming *cal, const struct chain *chain)
{
    const struct survey *survey = &cal->survey;
    for (struct span span = span_from(survey, chain, 0); span_exists(span); span = span_next(survey, span)) {
        if (!span_agrees(survey, span))
            continue;
        interpolate(cal, span);
        if (span.from == span_from(survey, chain, 0).from)
            extrapolate(cal, chain, span.from, -1);
        if (!span_exists(span_next(survey, span)))
            extrapolate(cal, chain, span.to, 1);
    }
}

static void name_cloud(struct naming *cal, const struct corpus_cloud *cloud, struct site site)
{
    if (!site.takes)
        suspects_add(cal->suspects, SUSPECT_CLOUD, cloud->id, "Cloud %s has no usable take; record it again.",
                     cloud->name);
    else if (isnan(cloud->label_deg) && isnan(site.azimuth_deg))
        suspects_add(cal->suspects, SUSPECT_CLOUD, cloud->id,
                     "Cloud %s could not be placed, and was left out; give it an azimuth, or record more clouds or "
                     "pivots near it.",
                     cloud->name);
    else if (isnan(site.azimuth_deg))
        suspects_add(cal->suspects, SUSPECT_PIVOT, cloud->id,
                     "Pivot %s does not sound like its label of %g degrees, and was left out; check the label.",
                     cloud->name, cloud->label_deg);
    else if (!isnan(cloud->label_deg) && isnan(cal->survey.label_deg[site.cloud]))
        suspects_add(cal->suspects, SUSPECT_PIVOT, cloud->id,
                     "Pivot %s is labelled %g degrees but sounds like %.1f, and was put there; check the label.",
                     cloud->name, cloud->label_deg, angle_from(cloud->label_deg < 0 ? -180 : 0, site.azimuth_deg));
}

/* A model of a few pivots is not what a user wants who recorded many clouds between them. */
static bool explain_failure(const struct naming *cal, const struct chains *chains, size_t placed, struct error *err)
{
    const struct survey *survey = &cal->survey;
    for (const struct chain *chain = chains->chains; chain < chains->chains + chains->count; chain++)
        for (struct span span = span_from(survey, chain, 0); span_exists(span); span = span_next(survey, span))
            if (!span_agrees(survey, span) && span.to - span.from > 2)
                return error_set(err,
                                 "pivots %s and %s are labelled %g and %g degrees, but by the other pivots they sound "
                                 "%.0f degrees apart; check the labels, and add pivots so that a wrong one stands out. "
                                 "If they are right, the room may be symmetric about the microphone: label every "
                                 "cloud, or move the microphone and record again",
                                 cloud_at(cal, chain, span.from)->name, cloud_at(cal, chain, span.to)->name,
                                 cloud_at(cal, chain, span.from)->label_deg, cloud_at(cal, chain, span.to)->label_deg,
                                 survey->deg_per_m * span_m(span));
    return error_set(err,
                     "only %zu of the %zu clouds could be placed; move the loudspeaker at most 10 cm from one cloud to "
                     "the next, or give more of them an azimuth",
                     placed, cal->corpus->cloud_count);
}

static bool name_vague_clouds(const struct naming *cal, const struct sites *sites, struct error *err)
{
    size_t count = 0, vaguest = 0;
    for (size_t i = 0; i < sites->count; i++) {
        count += sites->sites[i].sigma_deg > match_most_sigma_deg(sites->step_deg);
        vaguest = sites->sites[i].sigma_deg > sites->sites[vaguest].sigma_deg ? i : vaguest;
    }
    const struct corpus_cloud *cloud = &cal->corpus->clouds[sites->sites[vaguest].cloud];
    if (count)
        suspects_add(cal->suspects, SUSPECT_CLOUD, cloud->id,
                     "The place of %zu clouds is so unsure that sound from there will be unknown; give an azimuth to "
                     "more of them, and first to %s.",
                     count, cloud->name);
    return pool_ok(cal->suspects->pool, err);
}

bool pivots_calibrate(struct pool *pool, const struct corpus *corpus, const struct clouds *clouds,
                      const struct separations *separations, struct chains *chains, struct suspects *suspects,
                      struct sites *sites, struct error *err)
{
    const size_t count = corpus->cloud_count;
    struct naming cal = {corpus,
                         suspects,
                         {separations, .label_deg = POOL_NEW(pool, double, count)},
                         POOL_NEW(pool, struct site, count)};
    double *scratch = POOL_NEW(pool, double, count);
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < count; n++)
        cal.survey.label_deg[n] = clouds->takes[n] ? corpus->clouds[n].label_deg : NAN;
    if (!spans_survey(&cal.survey, chains, scratch, err))
        return false;
    const bool may_overrule = cal.survey.mostly_agrees && cal.survey.spans >= FEWEST_SPANS_TO_OVERRULE;
    for (size_t c = 0; may_overrule && c < chains->count; c++)
        overrule_labels(&cal.survey, &chains->chains[c]);
    for (size_t n = 0; n < count; n++)
        cal.of_cloud[n] =
            (struct site){n, cal.survey.label_deg[n], 0, matrix_row(clouds->means, n), clouds->takes[n], NAN};
    for (size_t c = 0; cal.survey.mostly_agrees && c < chains->count; c++)
        place_chain(&cal, &chains->chains[c]);

    *sites = (struct sites){.sites = cal.of_cloud};
    for (size_t n = 0; n < count; n++) {
        name_cloud(&cal, &corpus->clouds[n], cal.of_cloud[n]);
        if (!isnan(cal.of_cloud[n].azimuth_deg))
            sites->sites[sites->count++] = cal.of_cloud[n];
    }
    if (2 * sites->count < count)
        return explain_failure(&cal, chains, sites->count, err);
    return sites_arrange(sites, scratch, err) && sites_merge_repeats(pool, sites, err) &&
           sites_arrange(sites, scratch, err) && name_vague_clouds(&cal, sites, err);
}
