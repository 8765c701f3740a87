#include "train/array/fit.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "core/array/presets.h"
#include "core/fix.h"
#include "core/quantile.h"
#include "train/array/heights.h"
#include "train/array/responses.h"

#include <stdlib.h>

enum { FOLD_COUNT = 4, NO_FOLD = FOLD_COUNT, FEWEST_TO_VALIDATE = 5 };

#define SAME_RING_DEG 10.0 /* of elevation, from the most level clouds. The remainder is learnt from those alone */
#define NEARBY_DEG 30.0    /* over which errors are pooled */
#define STRAY_ERRORS 4     /* times the median: a wrong label, and not the model's error */
#define OFF_AXIS_SINE 0.35 /* nearer to a line's axis, the side makes little difference */
#define CONFUSED_SHARE 0.03
#define UNTRIED_SIGMA_DEG 2.0
/* Of the error of a cloud that is left out, the share that remains where there is a cloud, and a whole gap away. */
#define NEAR_SHARE 0.3
#define FAR_SHARE 0.9
/* A gap between clouds is an open side if it is this wide, and twice as wide as most. The geometry bridges the others.
 */
#define OPEN_GAP_DEG 75.0

static int by_azimuth(const void *one, const void *other)
{
    const double a = sighting_azimuth_deg(one), b = sighting_azimuth_deg(other);
    return (a > b) - (a < b);
}

/* Moves the sightings of the most level ring to the front, in their order, and returns how many they are. */
static size_t keep_level_ring(struct sighting *sightings, size_t count)
{
    float least = 1;
    for (size_t n = 0; n < count; n++)
        least = smaller(fabsf(sightings[n].s[2]), least);
    size_t kept = 0;
    for (size_t n = 0; n < count; n++)
        if (asinf(fabsf(sightings[n].s[2])) <= asinf(least) + SAME_RING_DEG * RAD_PER_DEG)
            sightings[kept++] = sightings[n];
    return kept;
}

/* A model of all the sightings but those of one fold, which may be none. */
struct fold_model {
    struct array_model model;
    struct steering steering;
    struct round_body body;
};

static bool fit_without(struct pool *pool, const struct array_evidence *evidence, size_t fold, struct fold_model *fit,
                        struct error *err)
{
    struct sighting *kept = POOL_NEW(pool, struct sighting, evidence->count);
    size_t count = 0;
    for (size_t n = 0; kept && n < evidence->count; n++)
        if (n % FOLD_COUNT != fold)
            kept[count++] = evidence->sightings[n];
    fit->body = evidence->body;
    if (!pool_ok(pool, err) || !round_body_fit(&fit->body, kept, count, err))
        return false;
    geometry_centre(&fit->body.geometry);
    if (!array_model_create(pool, &fit->body.geometry, ARRAY_MOST_ORDERS, &fit->model, err))
        return false;
    const bool has_heights = fit->body.is_known || sightings_differ_in_height(kept, count);
    fit->model.header->bins = (uint32_t)evidence->bins;
    fit->model.header->traits = ARRAY_LEARNT | ARRAY_KNOWS_GAINS | (has_heights ? ARRAY_KNOWS_UP : 0);
    return steering_create(pool, &fit->model, ARRAY_BIN_RANGE, &fit->steering, err) &&
           responses_fit(evidence->clouds, kept, keep_level_ring(kept, count), &fit->model, &fit->steering, err);
}

static struct array_match match_cloud(const struct array_search *search, const struct array_cloud *cloud)
{
    const struct steering *steering = search->steering;
    struct snapshot snapshot = {0};
    for (size_t k = 0; k < steering->model->header->bins; k++) {
        const pack hops =
            hermitian_trace(cloud->covariance + k / PACK * triangle(steering->channels), steering->channels);
        snapshot.weight[k / PACK][k % PACK] = smaller(hops[k % PACK], 1);
    }
    snapshot_from_covariance(&snapshot, steering, cloud->covariance);
    return array_search_find(search, &snapshot);
}

/* Listens to one fold of the sightings with a model of the others. */
static bool hear_fold(const struct array_evidence *evidence, const struct array_model *whole, size_t fold,
                      struct array_match *matches, struct error *err)
{
    struct pool pool = {0};
    struct fold_model others;
    struct array_search search;
    bool ok = fit_without(&pool, evidence, fold, &others, err);
    if (ok) {
        memcpy(others.model.header->sectors, whole->header->sectors, sizeof whole->header->sectors);
        memcpy(others.model.diffuse, whole->diffuse, triangle(whole->channels) * ARRAY_BINS * sizeof *whole->diffuse);
        steering_use(&others.steering, ARRAY_ALL_CHANNELS);
        ok = array_search_create(&pool, &others.steering, &search, err);
    }
    for (size_t n = fold; ok && n < evidence->count; n += FOLD_COUNT)
        matches[n] = match_cloud(&search, evidence->sightings[n].cloud);
    pool_release(&pool);
    return ok;
}

/* A line can tell its two sides apart only by a body's shadow, and must show that it does. */
static bool confuses_sides(const struct array_evidence *evidence, const struct array_model *model, double axis_deg,
                           const struct array_match *matches)
{
    size_t confused = 0;
    for (size_t n = 0; n < evidence->count; n++) {
        const double own = sin((sighting_azimuth_deg(&evidence->sightings[n]) - axis_deg) * RAD_PER_DEG);
        const double heard = sin((bearing_resolve(model, &matches[n]).azimuth_deg - axis_deg) * RAD_PER_DEG);
        confused += own * heard < -OFF_AXIS_SINE * OFF_AXIS_SINE;
    }
    return (double)confused > CONFUSED_SHARE * (double)evidence->count;
}

/* From the label to the bearing, or to its mirror image if that is as likely and nearer. */
static double miss_deg(const struct sighting *sighting, const struct bearing *bearing)
{
    const double own_deg = fabs(angle_turn(sighting_azimuth_deg(sighting), bearing->azimuth_deg));
    const double mirror_deg = fabs(angle_turn(sighting_azimuth_deg(sighting), bearing->mirror_deg));
    return bearing->mirror_probability > AMBIGUOUS_PROBABILITY ? fmin(own_deg, mirror_deg) : own_deg;
}

static double gap_after_deg(const struct array_evidence *evidence, size_t n)
{
    const double from_deg = sighting_azimuth_deg(&evidence->sightings[n]);
    return n + 1 < evidence->count ? sighting_azimuth_deg(&evidence->sightings[n + 1]) - from_deg
                                   : sighting_azimuth_deg(evidence->sightings) + 360 - from_deg;
}

/* Of a line, that which all the sightings were on. NaN if they were on both, or along it. */
static double heard_side_deg(const struct array_evidence *evidence, double axis_deg)
{
    bool left = false, right = false;
    for (size_t n = 0; n < evidence->count; n++) {
        const double sine = sin((sighting_azimuth_deg(&evidence->sightings[n]) - axis_deg) * RAD_PER_DEG);
        left |= sine > OFF_AXIS_SINE;
        right |= sine < -OFF_AXIS_SINE;
    }
    return left == right ? NAN : axis_deg + (left ? 90 : -90);
}

/* A known line holds along all of the side that the sightings chose. */
static void mark_open_sides(const struct array_evidence *evidence, struct array_model *model)
{
    struct array_header *header = model->header;
    double axis_deg;
    if (evidence->body.is_known && geometry_is_line(&header->geometry, &axis_deg) &&
        !isnan(heard_side_deg(evidence, axis_deg))) {
        array_face(model, heard_side_deg(evidence, axis_deg));
        return;
    }
    const double open_deg = evidence->body.is_known ? COVERAGE_BRIDGED_DEG : fmax(OPEN_GAP_DEG, 2 * evidence->step_deg);
    for (size_t n = 0; n < evidence->count; n++)
        for (size_t sector = 0; gap_after_deg(evidence, n) > open_deg && sector < ARRAY_SECTORS; sector++) {
            const double past_deg =
                angle_from(0, (double)sector * ARRAY_SECTOR_DEG - sighting_azimuth_deg(&evidence->sightings[n]));
            if (past_deg > 1.5 * ARRAY_SECTOR_DEG && past_deg < gap_after_deg(evidence, n) - 1.5 * ARRAY_SECTOR_DEG)
                header->sectors[sector].sigma_deg = INFINITY;
        }
}

static void pool_errors(const struct array_evidence *evidence, const double *misses_deg, double *scratch,
                        struct array_header *header)
{
    const double gap_deg = fmax(evidence->step_deg, ARRAY_SECTOR_DEG);
    memcpy(scratch, misses_deg, evidence->count * sizeof *scratch);
    const double median_deg = quantile(scratch, evidence->count, 0.5);
    for (size_t sector = 0; sector < ARRAY_SECTORS; sector++) {
        double total = 1, squares_deg2 = 2 * median_deg * median_deg, nearest_deg = gap_deg;
        for (size_t n = 0; n < evidence->count; n++) {
            const double apart_deg =
                angle_turn((double)sector * ARRAY_SECTOR_DEG, sighting_azimuth_deg(&evidence->sightings[n]));
            const double weight = exp(-pow(apart_deg / NEARBY_DEG, 2) / 2);
            nearest_deg = fmin(fabs(apart_deg), nearest_deg);
            total += weight;
            squares_deg2 += weight * pow(fmin(misses_deg[n], STRAY_ERRORS * median_deg), 2);
        }
        struct array_sector *own = &header->sectors[sector];
        own->error_deg = (float)sqrt(squares_deg2 / total);
        own->sigma_deg += (float)hypot((NEAR_SHARE + (FAR_SHARE - NEAR_SHARE) * nearest_deg / gap_deg) * own->error_deg,
                                       evidence->sigma_deg);
    }
}

static bool validate(struct pool *pool, const struct array_evidence *evidence, struct array_model *model,
                     struct cloud_errors *errors, struct error *err)
{
    struct array_match *matches = POOL_NEW(pool, struct array_match, evidence->count);
    double *misses_deg = POOL_NEW(pool, double, evidence->count), *scratch = POOL_NEW(pool, double, evidence->count);
    if (!pool_ok(pool, err))
        return false;
    mark_open_sides(evidence, model);
    const bool is_untried = evidence->count < FEWEST_TO_VALIDATE;
    for (size_t fold = 0; !is_untried && fold < FOLD_COUNT; fold++)
        if (!hear_fold(evidence, model, fold, matches, err))
            return false;
    double axis_deg;
    if (geometry_is_line(&model->header->geometry, &axis_deg) &&
        (is_untried || array_model_is_bare(model) || confuses_sides(evidence, model, axis_deg, matches)))
        model->header->traits |= ARRAY_MIRRORED;
    if (is_untried) {
        for (struct array_sector *own = model->header->sectors; own < model->header->sectors + ARRAY_SECTORS; own++)
            *own = (struct array_sector){own->sigma_deg + (float)hypot(UNTRIED_SIGMA_DEG, evidence->sigma_deg), NAN};
        return true;
    }
    for (size_t n = 0; n < evidence->count; n++) {
        const struct bearing bearing = bearing_resolve(model, &matches[n]);
        misses_deg[n] = miss_deg(&evidence->sightings[n], &bearing);
        errors[evidence->sightings[n].index].cloud_deg =
            bearing.mirror_probability > AMBIGUOUS_PROBABILITY ? INFINITY : (float)misses_deg[n];
    }
    pool_errors(evidence, misses_deg, scratch, model->header);
    return true;
}

bool array_fit(struct pool *pool, const struct array_evidence *evidence, struct array_model *model,
               struct cloud_errors *errors, struct error *err)
{
    struct fold_model whole;
    qsort(evidence->sightings, evidence->count, sizeof *evidence->sightings, by_azimuth);
    if (!fit_without(pool, evidence, NO_FOLD, &whole, err))
        return false;
    *model = whole.model;
    if (!(model->header->traits & ARRAY_KNOWS_UP))
        heights_find(evidence->clouds, evidence->sightings, evidence->count, whole.body.shell, &whole.steering,
                     &model->header->geometry);
    responses_find_diffuse(evidence->clouds, &whole.steering, model);
    return validate(pool, evidence, model, errors, err);
}
