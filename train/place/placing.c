#include "train/place/placing.h"

#include "core/angle.h"
#include "core/model/coverage.h"
#include "train/place/labels.h"
#include "train/place/pivots.h"

/* Clouds that lie this close to one of a circle's are on it too. The ripple reaches about as far. */
static const double SAME_CIRCLE_M = 0.05;

enum { FEWEST_ON_A_CIRCLE = 3 };

struct placing {
    struct pool *pool;
    const struct corpus *corpus;
    const struct cue_metric *metric;
    struct suspects *suspects;
    struct places *places;
    size_t *circle_of;      /* for each cloud */
    size_t best_circle;     /* the one with the most clouds */
    double *label_deg;      /* for each cloud: NaN unless it has a label that is believed */
    double *slip_sigma_deg; /* for each circle */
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

static bool check_labels(struct placing *placing, double *scratch, struct error *err)
{
    const struct corpus *corpus = placing->corpus;
    for (size_t n = 0; n < corpus->cloud_count; n++)
        placing->label_deg[n] = corpus->clouds[n].usable_takes ? corpus->clouds[n].label_deg : NAN;
    for (size_t circle = 0; circle < placing->places->circles; circle++) {
        for (size_t n = 0; n < corpus->cloud_count; n++)
            scratch[n] = placing->circle_of[n] == circle ? placing->label_deg[n] : NAN;
        if (!labels_check(corpus, placing->metric, placing->suspects, scratch, &placing->slip_sigma_deg[circle], err))
            return false;
        for (size_t n = 0; n < corpus->cloud_count; n++)
            placing->label_deg[n] = placing->circle_of[n] == circle ? scratch[n] : placing->label_deg[n];
    }
    return true;
}

/* The circle's clouds, numbered among themselves. members gets their numbers in the corpus. */
static bool gather_circle(struct pool *pool, const struct placing *placing, size_t which, size_t *members,
                          struct circle_of_clouds *circle, struct error *err)
{
    const struct separations *all = &placing->metric->separations;
    size_t count = 0;
    for (size_t n = 0; n < all->clouds; n++)
        if (placing->circle_of[n] == which)
            members[count++] = n;
    struct corpus_cloud *clouds = POOL_NEW(pool, struct corpus_cloud, count);
    struct separation *pairs = count == all->clouds ? all->pairs : POOL_NEW(pool, struct separation, count * count);
    *circle = (struct circle_of_clouds){clouds, {count, pairs, all->to_scale}, POOL_NEW(pool, double, count)};
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        clouds[i] = placing->corpus->clouds[members[i]];
        circle->label_deg[i] = placing->label_deg[members[i]];
        for (size_t j = 0; pairs != all->pairs && j < count; j++)
            pairs[i * count + j] = separation_between(all, members[i], members[j]);
    }
    return true;
}

/* Leaves the chains that sound alone gave, with the corpus's numbers, in heard. */
static bool place_circle(struct placing *placing, size_t which, struct chains *heard, struct error *err)
{
    struct pool *pool = placing->pool;
    size_t *members = POOL_NEW(pool, size_t, placing->corpus->cloud_count);
    struct circle_of_clouds circle;
    if (!pool_ok(pool, err) || !gather_circle(pool, placing, which, members, &circle, err))
        return false;
    struct site *found = POOL_NEW(pool, struct site, circle.separations.clouds);
    if (!pool_ok(pool, err) || !pivots_calibrate(pool, &circle, heard, found, err))
        return false;
    for (size_t i = 0; i < circle.separations.clouds; i++) {
        struct cloud_place *place = &placing->places->clouds[members[i]];
        place->azimuth_deg = found[i].azimuth_deg;
        place->sigma_deg = hypot(found[i].sigma_deg, placing->slip_sigma_deg[which]);
        placing->label_deg[members[i]] = circle.label_deg[i];
    }
    for (const struct chain *chain = heard->chains; chain < heard->chains + heard->count; chain++)
        for (struct link *link = chain->links; link < chain->links + chain->count; link++)
            link->cloud = members[link->cloud];
    return true;
}

/* Whether a circle has pivots, and clouds that they could place. */
static bool needs_its_pivots(const struct placing *placing, size_t circle)
{
    size_t pivots = 0, others = 0;
    for (size_t n = 0; n < placing->corpus->cloud_count; n++)
        if (placing->circle_of[n] == circle)
            ++*(isnan(placing->label_deg[n]) ? &others : &pivots);
    return pivots >= 2 && others > 0;
}

static bool place_along_circles(struct placing *placing, struct chains *heard, struct error *err)
{
    const struct corpus *corpus = placing->corpus;
    size_t placed = 0;
    for (size_t n = 0; n < corpus->cloud_count; n++) {
        placing->places->clouds[n].azimuth_deg = placing->label_deg[n];
        placing->places->clouds[n].sigma_deg = placing->slip_sigma_deg[placing->circle_of[n]];
        placed += !isnan(placing->label_deg[n]);
    }
    if (!placing->places->on_circle)
        return 2 * placed >= corpus->cloud_count || error_set(err,
                                                              "only %zu of the %zu clouds have an azimuth, and sound "
                                                              "cannot place the others; give more of them one",
                                                              placed, corpus->cloud_count);
    for (size_t circle = 0; circle < placing->places->circles; circle++)
        if (circle != placing->best_circle && needs_its_pivots(placing, circle) &&
            !place_circle(placing, circle, heard, err))
            return false;
    return place_circle(placing, placing->best_circle, heard, err);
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

static bool arrange_sites(const struct placing *placing, double *scratch, struct error *err)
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
    if (!sites_arrange(sites, scratch, err) ||
        !sites_number(sites, places->on_circle, placing->corpus->cloud_count, places->site_of, scratch, err))
        return false;
    if (!places->on_circle)
        sites->closed |= sites_gap_deg(sites, -1) <= COVERAGE_SCATTERED_HOLE_DEG;
    return pool_ok(placing->pool, err);
}

bool places_find(struct pool *pool, const struct corpus *corpus, const struct cue_metric *metric,
                 struct cue_trainer *placer, struct suspects *suspects, struct places *places, struct error *err)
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
                              .slip_sigma_deg = POOL_NEW(pool, double, count)};
    double *scratch = POOL_NEW(pool, double, count);
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < count; n++) {
        const struct corpus_cloud *cloud = &corpus->clouds[n];
        const bool recorded = cloud->distance_m > 0 || cloud->elevation_deg != 0;
        places->clouds[n] = (struct cloud_place){NAN, NAN, cloud->distance_m > 0 ? cloud->distance_m : NAN,
                                                 recorded ? cloud->elevation_deg : NAN};
    }
    find_circles(&placing, places->site_of);
    if (!check_labels(&placing, scratch, err))
        return false;
    const bool may_ask_placer = placer && corpus->set.pivots < count;
    struct chains heard = {0};
    if ((places->on_circle || !may_ask_placer) && place_along_circles(&placing, &heard, err))
        return arrange_sites(&placing, scratch, err) &&
               map_from_chains(pool, &heard, places->site_of, &places->sites, &places->map, err);
    struct graph graph;
    places->on_circle = false;
    return may_ask_placer && placer->kind->place(placer, pool, placing.label_deg, places->clouds, &graph, err) &&
           arrange_sites(&placing, scratch, err) && map_from_graph(pool, &graph, &places->sites, &places->map, err);
}
