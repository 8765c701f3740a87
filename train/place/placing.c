#include "train/place/placing.h"

#include "core/angle.h"
#include "core/model/calibration.h"
#include "train/array/trainer.h"
#include "train/place/constants.h"
#include "train/place/labels.h"

#include <inttypes.h>

enum {
    FEWEST_ON_A_CIRCLE = 3,
    WIDEST_PASS_SLIP = 12, /* pivots */
    PASS_WINDOW = 8,       /* of so many pivots in a row, */
    PASS_VOTES = 5,        /* so many must have moved between passes */
};

/* Clouds that lie this close to one of a circle's are on it too. The ripple reaches about as far. */
static const double SAME_CIRCLE_M = 0.05;

/* Past the last pivot, clouds are placed only while they are sure enough for an answer, which may have 2.5 degrees. */
static const double MOST_BEYOND_SIGMA_DEG = 2;

static const float PLAINLY_NEARER = 0.85F;

/* Without labels the cues still need a measure along the chain. It is that of a usual rig, and is never shown. */
static const double NOMINAL_STEP_DEG = 2, WIDEST_NOMINAL_ARC_DEG = 270;

struct placing {
    struct pool *pool;
    const struct corpus *corpus;
    const struct cue_metric *metric;
    struct suspects *suspects;
    struct places *places;
    size_t *circle_of;         /* for each cloud */
    size_t best_circle;        /* the one with the most clouds */
    double *label_deg;         /* for each cloud: NaN unless it has a label that is believed */
    struct cloud_place *heard; /* for each cloud, as an array hears it; NaN if none does */
    double *scratch;           /* a number for each cloud */
};

static bool on_one_circle(const struct corpus_cloud *one, const struct corpus_cloud *other)
{
    const double arm_m = one->distance_m > 0 ? one->distance_m : 1;
    return hypot(one->distance_m - other->distance_m,
                 arm_m * (one->elevation_deg - other->elevation_deg) * RAD_PER_DEG) <= SAME_CIRCLE_M;
}

/* Of circles with as many clouds, the most level is the best. queue has room for a number per cloud. */
static void find_circles(struct placing *placing, size_t *queue)
{
    const struct corpus *corpus = placing->corpus;
    double best_score = 0;
    for (size_t n = 0; n < corpus->cloud_count; n++)
        placing->circle_of[n] = SIZE_MAX;
    for (size_t first = 0; first < corpus->cloud_count; first++) {
        if (placing->circle_of[first] != SIZE_MAX)
            continue;
        const size_t circle = placing->circle_of[first] = placing->places->circles++;
        size_t count = 1;
        queue[0] = first;
        for (size_t at = 0; at < count && first + count < corpus->cloud_count; at++)
            for (size_t n = first + 1; n < corpus->cloud_count; n++)
                if (placing->circle_of[n] == SIZE_MAX && on_one_circle(&corpus->clouds[queue[at]], &corpus->clouds[n]))
                    placing->circle_of[queue[count++] = n] = circle;
        const double score = (double)count + 1 - fabs(corpus->clouds[first].elevation_deg) / 100;
        if (score > best_score) {
            best_score = score;
            placing->best_circle = circle;
        }
    }
    placing->places->on_circle = best_score > FEWEST_ON_A_CIRCLE && placing->metric->separations.clouds;
}

/* Its clouds in the order that their sound gives them. */
static bool gather_circle(const struct placing *placing, size_t which, struct circle_of_clouds *circle,
                          struct error *err)
{
    struct pool *pool = placing->pool;
    const struct separations *all = &placing->metric->separations;
    size_t count = 0;
    for (size_t n = 0; n < placing->corpus->cloud_count; n++)
        count += placing->circle_of[n] == which;
    const bool shared = count == all->clouds || !all->clouds;
    *circle = (struct circle_of_clouds){count,
                                        POOL_NEW(pool, struct corpus_cloud, count),
                                        *all,
                                        .heard = POOL_NEW(pool, struct cloud_place, count),
                                        .label_deg = POOL_NEW(pool, double, count),
                                        .members = POOL_NEW(pool, size_t, count)};
    if (!shared) {
        circle->separations.clouds = count;
        circle->separations.pairs = POOL_NEW(pool, struct separation, count * count);
    }
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0, i = 0; i < count; n++)
        if (placing->circle_of[n] == which) {
            circle->clouds[i] = placing->corpus->clouds[n];
            circle->heard[i] = placing->heard[n];
            circle->label_deg[i] = placing->label_deg[n];
            circle->members[i++] = n;
        }
    for (size_t i = 0; !shared && i < count * count; i++)
        circle->separations.pairs[i] = separation_between(all, circle->members[i / count], circle->members[i % count]);
    return !all->clouds || chains_find(pool, &circle->separations, NULL, &circle->chains, err);
}

/* The first take that has sound, or the last that is usable. */
static size_t end_take(const struct corpus *corpus, struct site site, bool last)
{
    const struct corpus_cloud *cloud = &corpus->clouds[site.cloud];
    size_t take = cloud->first_take + (last ? cloud->takes - 1 : 0);
    while (last ? !corpus->takes[take].usable : corpus->takes[take].silent)
        take += last ? SIZE_MAX : 1;
    return take;
}

/* The pivot whose last take is from where this one's first was: itself, unless another is plainly nearer. */
static long moved_to(const struct placing *placing, const struct sites *pivots, long index)
{
    const struct cue_metric *metric = placing->metric;
    const size_t first = end_take(placing->corpus, pivots->sites[index], false);
    float least = PLAINLY_NEARER *
                  metric->between_takes(metric->context, first, end_take(placing->corpus, pivots->sites[index], true));
    const long reach = least > PLAINLY_NEARER ? MIN(WIDEST_PASS_SLIP, (long)pivots->count / 2) : 0;
    long nearest = index;
    for (long other = index - reach; other <= index + reach; other++) {
        const struct site site = sites_at(pivots, other);
        const float distance = metric->between_takes(metric->context, first, end_take(placing->corpus, site, true));
        if (distance < least && fabs(site.azimuth_deg - pivots->sites[index].azimuth_deg) >= LEAST_SLIP_DEG) {
            least = distance;
            nearest = other;
        }
    }
    return nearest;
}

/* A slip between passes lasts, so the later passes agree with each other and outvote the first, which was right. */
static bool check_passes(const struct placing *placing, const struct circle_of_clouds *circle, struct error *err)
{
    const struct corpus *corpus = placing->corpus;
    struct sites pivots = {.sites = placing->places->sites.sites};
    for (size_t i = 0; circle->separations.clouds && i < circle->count; i++)
        if (!isnan(circle->label_deg[i]))
            pivots.sites[pivots.count++] = (struct site){circle->members[i], .azimuth_deg = circle->label_deg[i]};
    double *moved = placing->scratch;
    sites_arrange(&pivots, moved);
    for (long i = 0; i < (long)pivots.count; i++) {
        const long now = moved_to(placing, &pivots, i);
        const struct site before = pivots.sites[i], after = sites_at(&pivots, now);
        size_t votes = 0;
        moved[i] = fabs((double)(now - i));
        for (long j = MAX(i + 1 - PASS_WINDOW, 0); now != i && j <= i; j++)
            votes += moved[j] > 0 && fabs(moved[j] - moved[i]) <= 1;
        if (votes >= PASS_VOTES)
            return error_set(
                err,
                "the turntable slipped by about %.2g degrees between passes: take %" PRId64 ", labelled %g degrees, "
                "sounds like the later take %" PRId64 ", labelled %g, and so on for the clouds beside them. Record the "
                "sweep again, or remove the takes after the slip with 'pinna drop'",
                fabs(after.azimuth_deg - before.azimuth_deg), corpus->takes[end_take(corpus, before, false)].id,
                corpus->clouds[before.cloud].label_deg, corpus->takes[end_take(corpus, after, true)].id,
                corpus->clouds[after.cloud].label_deg);
    }
    return true;
}

static struct cloud_place *place_of(const struct placing *placing, const struct circle_of_clouds *circle,
                                    struct link link)
{
    return &placing->places->clouds[circle->members[link.cloud]];
}

/* Least squares shares a span's turn among its gaps by their lengths. The error grows as a Brownian bridge does. */
static void interpolate(const struct placing *placing, const struct circle_of_clouds *circle, const struct span *span)
{
    const struct link first = chain_at(span->chain, span->from), last = chain_at(span->chain, span->to);
    for (size_t at = span->from + 1; at < span->to; at++) {
        const struct link link = chain_at(span->chain, at);
        const double share = (link.along_m - first.along_m) / (last.along_m - first.along_m + 1e-9);
        struct cloud_place *place = place_of(placing, circle, link);
        place->azimuth_deg = circle->label_deg[first.cloud] + share * span->turn_deg;
        place->sigma_deg = fabs(span->turn_deg) * span->error * sqrt(share * (1 - share));
    }
}

/* From a chain's outermost pivot towards one of its ends. With no pivot to end them, the gaps may all err alike. */
static void extrapolate(const struct placing *placing, const struct circle_of_clouds *circle, const struct chain *chain,
                        const struct label_fit *fit, int direction)
{
    const size_t step = (size_t)direction;
    size_t pivot = direction < 0 ? 0 : chain->count - 1;
    while (pivot < chain->count && isnan(circle->label_deg[chain->links[pivot].cloud]))
        pivot -= step;
    if (pivot >= chain->count || pivot - 2 * step >= chain->count)
        return;
    const struct link start = chain->links[pivot], inner = chain->links[pivot - 2 * step];
    const double label_deg = circle->label_deg[start.cloud];
    const double inner_deg_per_m =
        angle_turn(place_of(placing, circle, inner)->azimuth_deg, label_deg) / (start.along_m - inner.along_m);
    if (!within(fabs(inner_deg_per_m) / fit->deg_per_m, 1. / 2, 2))
        return;
    for (size_t at = pivot + step; at < chain->count; at += step) {
        const double degrees = copysign(fit->deg_per_m, inner_deg_per_m) * (chain->links[at].along_m - start.along_m);
        const double sigma_deg = fabs(degrees) * fmax(GAP_ERROR, fit->rate_error);
        const struct separation gap =
            separation_between(&circle->separations, chain->links[at - step].cloud, chain->links[at].cloud);
        struct cloud_place *place = place_of(placing, circle, chain->links[at]);
        /* No pivot vouches for a weak link out here. */
        if (!isnan(place->azimuth_deg) || sigma_deg > MOST_BEYOND_SIGMA_DEG || gap.evidence < SEPARATION_LEAST_EVIDENCE)
            return;
        place->azimuth_deg = label_deg + degrees;
        place->sigma_deg = sigma_deg;
    }
}

static bool refuse_unplaced(size_t placed, size_t count, struct error *err)
{
    return error_set(err,
                     "only %zu of the %zu clouds could be placed; move the loudspeaker at most 10 cm from one cloud to "
                     "the next, or give more of them an azimuth",
                     placed, count);
}

/* A model of a few pivots is not what a user wants who recorded many clouds between them. */
static bool check_placed(const struct placing *placing, const struct circle_of_clouds *circle,
                         const struct label_fit *fit, struct error *err)
{
    size_t placed = 0, disagreeing = 0;
    const struct span *example = NULL;
    for (size_t i = 0; i < circle->count; i++)
        placed += !isnan(placing->places->clouds[circle->members[i]].azimuth_deg);
    for (const struct span *span = fit->spans; span < fit->spans + fit->span_count; span++)
        if (!span->agrees && span->to - span->from > 2 && span->to < span->chain->count && !disagreeing++)
            example = span;
    if (2 * placed >= circle->count && 2 * disagreeing < MAX(fit->span_count, 1))
        return true;
    if (!example)
        return refuse_unplaced(placed, circle->count, err);
    const struct corpus_cloud *from = &circle->clouds[chain_at(example->chain, example->from).cloud],
                              *to = &circle->clouds[chain_at(example->chain, example->to).cloud];
    return error_set(err,
                     "pivots %s and %s are labelled %g and %g degrees, but by the other pivots they sound %.0f degrees "
                     "apart; check the labels, and add pivots so that a wrong one stands out. If they are right, the "
                     "room may be symmetric about the microphone: label every cloud, or move the microphone and record "
                     "again",
                     from->name, to->name, from->label_deg, to->label_deg, example->heard_deg);
}

static bool place_circle(struct placing *placing, struct circle_of_clouds *circle, bool is_best, struct error *err)
{
    struct label_fit fit;
    if (!check_passes(placing, circle, err) || !labels_fit(placing->pool, circle, placing->suspects, &fit, err))
        return false;
    struct cloud_place *places = placing->places->clouds;
    for (size_t i = 0; i < circle->count; i++) {
        places[circle->members[i]].azimuth_deg = placing->label_deg[circle->members[i]] = circle->label_deg[i];
        places[circle->members[i]].sigma_deg = 0;
    }
    for (const struct span *span = fit.spans; span < fit.spans + fit.span_count; span++)
        if (span->agrees)
            interpolate(placing, circle, span);
    for (size_t c = 0; c < 2 * circle->chains.count; c++)
        extrapolate(placing, circle, &circle->chains.chains[c / 2], &fit, c % 2 ? 1 : -1);
    for (size_t i = 0; i < circle->count; i++)
        places[circle->members[i]].sigma_deg = hypot(places[circle->members[i]].sigma_deg, fit.slip_sigma_deg);
    return !is_best || !placing->places->on_circle || check_placed(placing, circle, &fit, err);
}

/* The longest chain makes the map. */
static bool place_without_labels(const struct placing *placing, const struct circle_of_clouds *circle,
                                 struct error *err)
{
    struct chain longest = {0};
    for (size_t c = 0; c < circle->chains.count; c++)
        longest = circle->chains.chains[c].count > longest.count ? circle->chains.chains[c] : longest;
    if (longest.count < FEWEST_ON_A_CIRCLE || 2 * longest.count < circle->count)
        return refuse_unplaced(longest.count, circle->count, err);
    const double length_m = longest.links[longest.count - 1].along_m - longest.links[0].along_m + 1e-9;
    const double arc_deg =
        circle->separations.to_scale ? length_m / USUAL_ARM_M / RAD_PER_DEG : NOMINAL_STEP_DEG * (double)longest.count;
    const double deg_per_m =
        longest.round_m > 0 ? 360 / longest.round_m : fmin(arc_deg, WIDEST_NOMINAL_ARC_DEG) / length_m;
    for (const struct link *link = longest.links; link < longest.links + longest.count; link++) {
        place_of(placing, circle, *link)->azimuth_deg = deg_per_m * (link->along_m - longest.links[0].along_m);
        place_of(placing, circle, *link)->sigma_deg = 0;
    }
    return true;
}

static bool place_sweep(struct placing *placing, struct circle_of_clouds *best, struct error *err)
{
    const struct corpus *corpus = placing->corpus;
    if (!corpus->set.pivots)
        return place_without_labels(placing, best, err);
    for (size_t which = 0; which < placing->places->circles; which++) {
        struct circle_of_clouds other;
        if (which != placing->best_circle &&
            !(gather_circle(placing, which, &other, err) && place_circle(placing, &other, false, err)))
            return false;
    }
    if (!place_circle(placing, best, true, err))
        return false;
    size_t placed = 0;
    for (size_t n = 0; n < corpus->cloud_count; n++)
        placed += !isnan(placing->places->clouds[n].azimuth_deg);
    return placing->places->on_circle || 2 * placed >= corpus->cloud_count ||
           error_set(err,
                     "only %zu of the %zu clouds have an azimuth, and sound cannot place the others; give more of them "
                     "one",
                     placed, corpus->cloud_count);
}

/* Clouds without labels are a sweep's if their sound strings most of them between pivots, whatever those say. */
static bool is_walk(const struct placing *placing, const struct circle_of_clouds *best)
{
    const struct training_set *set = &placing->corpus->set;
    if (set->pivots == placing->corpus->cloud_count || !placing->places->on_circle)
        return set->pivots < placing->corpus->cloud_count;
    size_t within_reach = 0;
    for (const struct chain *chain = best->chains.chains; chain < best->chains.chains + best->chains.count; chain++) {
        size_t pivots = 0, first = 0, last = 0;
        for (size_t at = 0; at < chain->count; at++)
            if (!isnan(best->label_deg[chain->links[at].cloud])) {
                first = pivots++ ? first : at;
                last = at;
            }
        within_reach += pivots < 2 ? pivots : chain->round_m > 0 ? chain->count : last - first + 1;
    }
    return set->pivots && 2 * within_reach < best->count;
}

static bool has_negative_labels(const struct corpus *corpus)
{
    for (size_t n = 0; n < corpus->cloud_count; n++)
        if (corpus->clouds[n].label_deg < 0)
            return true;
    return false;
}

static void name_cloud(const struct placing *placing, size_t n)
{
    const struct corpus_cloud *cloud = &placing->corpus->clouds[n];
    const double azimuth_deg = placing->places->clouds[n].azimuth_deg;
    if (!cloud->usable_takes)
        suspects_add(placing->suspects, SUSPECT_CLOUD, cloud->id, "Cloud %s has no usable take; record it again.",
                     cloud->name);
    else if (isnan(cloud->label_deg) && isnan(azimuth_deg) && placing->places->on_circle)
        suspects_add(placing->suspects, SUSPECT_CLOUD, cloud->id,
                     "Cloud %s could not be placed, and was left out; give it an azimuth, or record more clouds or "
                     "pivots near it.",
                     cloud->name);
    else if (!isnan(cloud->label_deg) && isnan(azimuth_deg))
        suspects_add(placing->suspects, SUSPECT_PIVOT, cloud->id,
                     "Pivot %s does not sound like its label of %g degrees, and was left out; check the label, or "
                     "record it again.",
                     cloud->name, cloud->label_deg);
    else if (!isnan(cloud->label_deg) && isnan(placing->label_deg[n]))
        suspects_add(placing->suspects, SUSPECT_PIVOT, cloud->id,
                     "Pivot %s is labelled %g degrees but sounds like %.1f, and was put there; check the label.",
                     cloud->name, cloud->label_deg,
                     angle_from(has_negative_labels(placing->corpus) ? -180 : 0, azimuth_deg));
}

static bool arrange_sites(const struct placing *placing, struct error *err)
{
    struct places *places = placing->places;
    for (size_t n = 0; n < placing->corpus->cloud_count; n++) {
        name_cloud(placing, n);
        if (!isnan(places->clouds[n].azimuth_deg) &&
            (!places->on_circle || placing->circle_of[n] == placing->best_circle))
            places->sites.sites[places->sites.count++] = (struct site){
                n, places->clouds[n].azimuth_deg, places->clouds[n].sigma_deg,
                .takes = placing->corpus->clouds[n].usable_takes, .labelled = !isnan(placing->label_deg[n])};
    }
    struct sites *sites = &places->sites;
    if (!sites_number(sites, places->on_circle, placing->corpus->cloud_count, places->site_of, placing->scratch, err))
        return false;
    if (!places->on_circle)
        sites->closed |= sites_gap_deg(sites, -1) <= COVERAGE_SCATTERED_HOLE_DEG;
    return pool_ok(placing->pool, err);
}

bool places_find(struct pool *pool, const struct corpus *corpus, const struct cue_metric *metric,
                 struct suspects *suspects, struct places *places, struct error *err)
{
    const size_t count = corpus->cloud_count;
    *places = (struct places){POOL_NEW(pool, struct cloud_place, count),
                              {.sites = POOL_NEW(pool, struct site, count)},
                              .site_of = POOL_NEW(pool, size_t, count)};
    struct placing placing = {pool,
                              corpus,
                              metric,
                              suspects,
                              places,
                              POOL_NEW(pool, size_t, count),
                              .label_deg = POOL_NEW(pool, double, count),
                              .heard = POOL_NEW(pool, struct cloud_place, count),
                              .scratch = POOL_NEW(pool, double, count)};
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < count; n++) {
        const struct corpus_cloud *cloud = &corpus->clouds[n];
        const bool recorded = cloud->distance_m > 0 || cloud->elevation_deg != 0;
        places->clouds[n] = (struct cloud_place){NAN, NAN, cloud->distance_m > 0 ? cloud->distance_m : NAN,
                                                 recorded ? cloud->elevation_deg : NAN};
        placing.label_deg[n] = cloud->usable_takes ? cloud->label_deg : NAN;
        placing.heard[n].azimuth_deg = NAN;
    }
    struct cue_trainer *array = corpus->channels > 1 ? corpus->trainers[TRAINER_ARRAY] : NULL;
    if (array && corpus->steady && !array_trainer_hear_labels(array, placing.label_deg, placing.heard, err))
        return false;
    for (size_t n = 0; n < count; n++)
        places->array_heard |= !isnan(placing.heard[n].azimuth_deg);
    find_circles(&placing, places->site_of);
    struct circle_of_clouds best;
    if (!gather_circle(&placing, placing.best_circle, &best, err))
        return false;
    if (array && is_walk(&placing, &best)) {
        places->on_circle = false;
        const bool placed =
            array_trainer_place(array, placing.label_deg, places->clouds, err) && arrange_sites(&placing, err) &&
            map_from_chains(pool, &(struct chains){0}, places->site_of, &places->sites, &places->map, err);
        places->map.labelled_links = 0; /* it was their sound that gave the clouds their azimuths */
        return placed;
    }
    if (!place_sweep(&placing, &best, err) || !arrange_sites(&placing, err))
        return false;
    for (const struct chain *chain = best.chains.chains; chain < best.chains.chains + best.chains.count; chain++)
        for (struct link *link = chain->links; link < chain->links + chain->count; link++)
            link->cloud = best.members[link->cloud];
    best.chains.count *= places->on_circle;
    return map_from_chains(pool, &best.chains, places->site_of, &places->sites, &places->map, err);
}
