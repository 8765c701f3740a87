#include "train/array/fit.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "core/array/presets.h"
#include "core/fix.h"
#include "core/quantile.h"
#include "train/array/heights.h"

#include <stdlib.h>

enum { FOLDS = 4, FEWEST_TO_VALIDATE = 5 };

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
static size_t keep_level_ring(const struct array_evidence *evidence, struct sighting *sightings, size_t count)
{
    if (!evidence->elevations_known)
        return count;
    float least = 1;
    for (size_t n = 0; n < count; n++)
        least = smaller(fabsf(sightings[n].s[2]), least);
    size_t kept = 0;
    for (size_t n = 0; n < count; n++)
        if (asinf(fabsf(sightings[n].s[2])) <= asinf(least) + SAME_RING_DEG * RAD_PER_DEG)
            sightings[kept++] = sightings[n];
    return kept;
}

/* Overwrites the sightings. Without elevations, their z is a guess that says nothing of the capsules' heights. */
static bool fit_model(struct pool *pool, const struct array_evidence *evidence, struct sighting *sightings,
                      size_t count, struct round_body *body, struct array_model *model, struct error *err)
{
    body->geometry.channels = (uint32_t)evidence->clouds->channels;
    for (size_t n = 0; !evidence->elevations_known && n < count; n++)
        sightings[n].s[2] = 0;
    const bool has_heights = evidence->known || sightings_differ_in_height(sightings, count);
    if (!round_body_fit(body, sightings, count, evidence->known, err))
        return false;
    geometry_centre(&body->geometry);
    if (!array_model_create(pool, &body->geometry, ARRAY_MOST_ORDERS, model, err))
        return false;
    model->header->bins = (uint32_t)evidence->bins;
    model->header->traits = has_heights ? ARRAY_KNOWS_UP : 0;
    return responses_fit(evidence->clouds, sightings, keep_level_ring(evidence, sightings, count), model, err);
}

/* Listens to one fold of the sightings with a model of the others. */
static bool hear_fold(const struct array_evidence *evidence, const struct array_model *whole, size_t fold,
                      struct bearing *bearings, struct error *err)
{
    struct pool pool = {0};
    struct sighting *kept = POOL_NEW(&pool, struct sighting, evidence->count);
    struct round_body body;
    struct array_model model;
    struct steering steering;
    struct array_search search;
    size_t count = 0;
    for (size_t n = 0; kept && n < evidence->count; n++)
        if (n % FOLDS != fold)
            kept[count++] = evidence->sightings[n];
    bool ok = pool_ok(&pool, err) && fit_model(&pool, evidence, kept, count, &body, &model, err);
    if (ok) {
        model.header->traits |= whole->header->traits & ARRAY_MIRRORED;
        memcpy(model.header->sectors, whole->header->sectors, sizeof model.header->sectors);
        memcpy(model.diffuse, whole->diffuse, triangle(model.channels) * ARRAY_BINS * sizeof *model.diffuse);
    }
    ok = ok && steering_create(&pool, &model, ARRAY_BIN_RANGE, &steering, err) &&
         array_search_create(&pool, &steering, &search, err);
    for (size_t n = fold; ok && n < evidence->count; n += FOLDS) {
        const struct array_match match = responses_locate(&search, evidence->sightings[n].cloud);
        bearings[n] = bearing_resolve(&model, &match);
    }
    pool_release(&pool);
    return ok;
}

static bool hear_folds(const struct array_evidence *evidence, const struct array_model *whole, struct bearing *bearings,
                       struct error *err)
{
    for (size_t fold = 0; fold < FOLDS; fold++)
        if (!hear_fold(evidence, whole, fold, bearings, err))
            return false;
    return true;
}

/* A line can tell its two sides apart only by a body's shadow, and must show that it does. */
static bool confuses_sides(const struct array_evidence *evidence, const struct array_model *model,
                           const struct bearing *bearings)
{
    double axis_deg;
    if (!geometry_is_line(&model->header->geometry, &axis_deg))
        return false;
    size_t confused = 0;
    for (size_t n = 0; n < evidence->count; n++) {
        const double own = sin((sighting_azimuth_deg(&evidence->sightings[n]) - axis_deg) * RAD_PER_DEG);
        confused += own * sin((bearings[n].azimuth_deg - axis_deg) * RAD_PER_DEG) < -OFF_AXIS_SINE * OFF_AXIS_SINE;
    }
    return array_model_is_bare(model) || (double)confused > CONFUSED_SHARE * (double)evidence->count;
}

/* From the label to the bearing, or to its mirror image if that is as likely and nearer. */
static double miss_deg(const struct sighting *sighting, const struct bearing *bearing)
{
    const double own_deg = angle_turn(sighting_azimuth_deg(sighting), bearing->azimuth_deg);
    const double mirror_deg = angle_turn(sighting_azimuth_deg(sighting), bearing->mirror_deg);
    return bearing->mirror_probability > AMBIGUOUS_PROBABILITY && fabs(mirror_deg) < fabs(own_deg) ? mirror_deg
                                                                                                   : own_deg;
}

static double gap_after_deg(const struct array_evidence *evidence, size_t n)
{
    const double from_deg = sighting_azimuth_deg(&evidence->sightings[n]);
    return n + 1 < evidence->count ? sighting_azimuth_deg(&evidence->sightings[n + 1]) - from_deg
                                   : sighting_azimuth_deg(evidence->sightings) + 360 - from_deg;
}

static double usual_gap_deg(const struct array_evidence *evidence, double *scratch)
{
    for (size_t n = 0; n < evidence->count; n++)
        scratch[n] = gap_after_deg(evidence, n);
    return quantile(scratch, evidence->count, 0.5);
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
static void mark_open_sides(const struct array_evidence *evidence, double *scratch, struct array_model *model)
{
    struct array_header *header = model->header;
    double axis_deg;
    if (evidence->known && geometry_is_line(&header->geometry, &axis_deg) &&
        !isnan(heard_side_deg(evidence, axis_deg))) {
        array_face(model, heard_side_deg(evidence, axis_deg));
        return;
    }
    const double open_deg =
        evidence->known ? COVERAGE_BRIDGED_DEG : fmax(OPEN_GAP_DEG, 2 * usual_gap_deg(evidence, scratch));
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
    const double gap_deg = fmax(usual_gap_deg(evidence, scratch), ARRAY_SECTOR_DEG);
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
                     float *errors_deg, struct error *err)
{
    struct bearing *bearings = POOL_NEW(pool, struct bearing, evidence->count);
    double *misses_deg = POOL_NEW(pool, double, evidence->count), *scratch = POOL_NEW(pool, double, evidence->count);
    if (!pool_ok(pool, err))
        return false;
    mark_open_sides(evidence, scratch, model);
    const bool is_untried = evidence->count < FEWEST_TO_VALIDATE;
    if (geometry_is_line(&model->header->geometry, &(double){0}) && (is_untried || array_model_is_bare(model)))
        model->header->traits |= ARRAY_MIRRORED;
    if (is_untried) {
        for (size_t n = 0; n < evidence->count; n++)
            errors_deg[n] = NAN;
        for (struct array_sector *own = model->header->sectors; own < model->header->sectors + ARRAY_SECTORS; own++)
            *own = (struct array_sector){own->sigma_deg + (float)hypot(UNTRIED_SIGMA_DEG, evidence->sigma_deg), NAN};
        return true;
    }
    if (!hear_folds(evidence, model, bearings, err))
        return false;
    if (confuses_sides(evidence, model, bearings)) {
        model->header->traits |= ARRAY_MIRRORED;
        if (!hear_folds(evidence, model, bearings, err))
            return false;
    }
    for (size_t n = 0; n < evidence->count; n++) {
        misses_deg[n] = fabs(miss_deg(&evidence->sightings[n], &bearings[n]));
        errors_deg[n] = bearings[n].mirror_probability > AMBIGUOUS_PROBABILITY ? INFINITY : (float)misses_deg[n];
    }
    pool_errors(evidence, misses_deg, scratch, model->header);
    return true;
}

bool array_fit(struct pool *pool, const struct array_evidence *evidence, struct array_model *model, float *errors_deg,
               struct error *err)
{
    struct pool own = {0};
    struct round_body body;
    struct sighting *sightings = POOL_NEW(&own, struct sighting, evidence->count);
    bool ok = pool_ok(&own, err);
    if (ok) {
        qsort(evidence->sightings, evidence->count, sizeof *sightings, by_azimuth);
        memcpy(sightings, evidence->sightings, evidence->count * sizeof *sightings);
    }
    ok = ok && fit_model(pool, evidence, sightings, evidence->count, &body, model, err) &&
         (model->header->traits & ARRAY_KNOWS_UP ||
          heights_find(evidence->clouds, sightings, evidence->count, body.shell, model, err)) &&
         responses_find_diffuse(evidence->clouds, model, err) && validate(&own, evidence, model, errors_deg, err);
    if (ok && evidence->elevations_known && geometry_is_flat(&model->header->geometry))
        model->header->traits |= ARRAY_KNOWS_UP;
    pool_release(&own);
    return ok;
}
