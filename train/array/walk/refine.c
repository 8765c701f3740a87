#include "train/array/walk/walk.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "train/array/walk/body.h"

enum { ROUNDS = 40 };

#define PIVOT_SHARE 0.5 /* of the other clouds' weight, that all the pivots have in the end */
#define PIVOT_SIGMA_DEG                                                                                                \
    3.5 /* at best, people find a named direction so well; an error that all share cannot be heard */
#define ARC_SIGMA_DEG 400.0
#define WORST_PIVOT_DEG 20.0
#define LINE_SIGMA_DEG 4.0 /* a body's detour and a talker's elevation cannot be heard on a line */
#define STRAY_MISFIT 0.08  /* a cloud that misses the body by this much more than three times the median is left out */

struct refinement {
    struct walk_clouds *walk;
    struct round_body body;
    struct sighting *sightings; /* one for each cloud */
    double *misfits, *scratch;
    size_t pivots, others;
};

/* Where a cloud has not been named, the best of eight starts will do. */
static struct direction find_start(const struct refinement *refinement, const struct walk_cloud *cloud)
{
    struct direction best = {0, 1};
    double least = INFINITY;
    for (int start = 0; start < 8; start++) {
        struct direction direction = {45.0 * start + 20, 1};
        round_body_locate(&refinement->body, cloud->delays.delay_s, true, &direction);
        const double misfit = round_body_locate(&refinement->body, cloud->delays.delay_s, true, &direction);
        if (misfit < least) {
            least = misfit;
            best = direction;
        }
    }
    return best;
}

static bool start(struct refinement *refinement, struct error *err)
{
    const struct walk_clouds *walk = refinement->walk;
    for (size_t n = 0; n < walk->count; n++) {
        const struct walk_cloud *cloud = &walk->each[n];
        const double start_deg = walk_cloud_is_pivot(cloud) ? cloud->label_deg : cloud->named_deg;
        refinement->sightings[n] =
            (struct sighting){cloud->delays.delay_s, {isnan(start_deg) ? 0 : start_deg, 1}, !isnan(start_deg)};
        refinement->pivots += walk_cloud_is_pivot(cloud);
        refinement->others += cloud->clear && !walk_cloud_is_pivot(cloud);
    }
    if (!round_body_fit(&refinement->body, refinement->sightings, walk->count, false, err))
        return false;
    for (size_t n = 0; n < walk->count; n++)
        if (walk->each[n].clear)
            refinement->sightings[n].direction = find_start(refinement, &walk->each[n]);
    return true;
}

/* Locates each clear cloud on the body, and weighs it by how well it fits. */
static void locate_clouds(struct refinement *refinement)
{
    struct walk_clouds *walk = refinement->walk;
    size_t count = 0;
    for (size_t n = 0; n < walk->count; n++) {
        struct sighting *sighting = &refinement->sightings[n];
        if (walk->each[n].clear)
            refinement->scratch[count++] = refinement->misfits[n] =
                round_body_locate(&refinement->body, sighting->delays_s, walk->line, &sighting->direction);
    }
    walk->misfit = quantile(refinement->scratch, count, 0.5);
    for (size_t n = 0; n < walk->count; n++)
        refinement->sightings[n].weight =
            walk->each[n].clear && refinement->misfits[n] <= 3 * walk->misfit + STRAY_MISFIT;
}

static double pivot_miss_deg(const struct refinement *refinement, size_t n)
{
    return angle_turn(refinement->walk->each[n].label_deg, refinement->sightings[n].direction.azimuth_deg);
}

/* The clouds alone cannot tell which way the body faces. */
static void turn_to_pivots(struct refinement *refinement)
{
    const struct walk_clouds *walk = refinement->walk;
    size_t count = 0;
    for (size_t n = 0; n < walk->count; n++)
        if (walk_cloud_is_pivot(&walk->each[n]))
            refinement->scratch[count++] = pivot_miss_deg(refinement, n);
    const double turn_deg =
        (quantile(refinement->scratch, count, 0.49) + quantile(refinement->scratch, count, 0.51)) / 2;
    for (size_t n = 0; n < walk->count; n++)
        refinement->sightings[n].direction.azimuth_deg -= turn_deg;
}

/* The other clouds are taken to be at one elevation, which holds the ring round. A pivot may be at any. */
static bool alternate(struct refinement *refinement, bool with_labels, struct error *err)
{
    const struct walk_clouds *walk = refinement->walk;
    for (size_t round = 0; round < ROUNDS; round++) {
        locate_clouds(refinement);
        if (!with_labels)
            turn_to_pivots(refinement);
        for (size_t n = 0; n < walk->count; n++) {
            const struct walk_cloud *cloud = &walk->each[n];
            struct sighting *sighting = &refinement->sightings[n];
            sighting->direction.spread = 1;
            if (with_labels && walk_cloud_is_pivot(cloud)) {
                sighting->direction = (struct direction){
                    cloud->label_deg, round_body_spread(&refinement->body, sighting->delays_s, cloud->label_deg)};
                sighting->weight = fmax(PIVOT_SHARE * (double)refinement->others / (double)refinement->pivots, 1);
            }
        }
        if (!round_body_fit(&refinement->body, refinement->sightings, walk->count, true, err))
            return false;
    }
    locate_clouds(refinement);
    if (!with_labels)
        turn_to_pivots(refinement);
    return true;
}

/* Sets the sigma from how far the pivots sound from their labels. */
static bool check_pivots(const struct refinement *refinement, struct error *err)
{
    struct walk_clouds *walk = refinement->walk;
    double squares = 0, worst_deg = 0, worst_label_deg = 0;
    for (size_t n = 0; n < walk->count; n++) {
        const double miss_deg = walk_cloud_is_pivot(&walk->each[n]) ? pivot_miss_deg(refinement, n) : 0;
        squares += miss_deg * miss_deg;
        worst_label_deg = fabs(miss_deg) > worst_deg ? walk->each[n].label_deg : worst_label_deg;
        worst_deg = fmax(fabs(miss_deg), worst_deg);
    }
    const double pivots = (double)refinement->pivots;
    const double variance = fmax(PIVOT_SIGMA_DEG * PIVOT_SIGMA_DEG, squares / (pivots - 1));
    /* The pivots fix which way the body faces and, in part, how it is stretched. */
    walk->sigma_deg = hypot(sqrt(2 * variance / pivots), 0.5 * walk->misfit / RAD_PER_DEG);
    return worst_deg <= WORST_PIVOT_DEG ||
           error_set(err,
                     "the direction named %g degrees sounds %.0f degrees away from where the others put it; speak from "
                     "it again, or correct its label",
                     worst_label_deg, worst_deg);
}

static double from_pivots_deg(const struct walk_clouds *walk, double azimuth_deg)
{
    double nearest_deg = 180;
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++)
        if (walk_cloud_is_pivot(cloud))
            nearest_deg = fmin(nearest_deg, fabs(angle_turn(cloud->label_deg, azimuth_deg)));
    return nearest_deg;
}

/* A line hears a cloud and its mirror image alike. If only one side has pivots, the walk is taken to have been there.
 * Otherwise the clouds take turns, so that the model knows both sides, and that it cannot tell them apart. */
static void choose_sides(struct refinement *refinement)
{
    const struct walk_clouds *walk = refinement->walk;
    double doubled_x = 0, doubled_y = 0;
    for (size_t m = 0; m < walk->channels; m++) {
        doubled_x += pow(refinement->body.x_s[m], 2) - pow(refinement->body.y_s[m], 2);
        doubled_y += 2 * refinement->body.x_s[m] * refinement->body.y_s[m];
    }
    const double axis_deg = atan2(doubled_y, doubled_x) / 2 / RAD_PER_DEG;
    const double left_deg = from_pivots_deg(walk, axis_deg + 90), right_deg = from_pivots_deg(walk, axis_deg - 90);
    for (size_t n = 0; n < walk->count; n++) {
        double *azimuth_deg = &refinement->sightings[n].direction.azimuth_deg;
        bool left = fmax(left_deg, right_deg) < 60 ? n % 2 : left_deg < right_deg;
        if (walk_cloud_is_pivot(&walk->each[n]))
            left = angle_turn(axis_deg, walk->each[n].label_deg) > 0;
        *azimuth_deg = axis_deg + (left ? 1 : -1) * fabs(angle_turn(axis_deg, *azimuth_deg));
    }
}

/* On an arc, the more one-sided it is, much of what does not fit a round body is mistaken for a stretch of the arc. */
static double arc_sigma_deg(const struct refinement *refinement)
{
    double x = 0, y = 0, count = 1e-9;
    for (size_t n = 0; n < refinement->walk->count; n++)
        if (refinement->sightings[n].weight > 0) {
            x += cos(refinement->sightings[n].direction.azimuth_deg * RAD_PER_DEG);
            y += sin(refinement->sightings[n].direction.azimuth_deg * RAD_PER_DEG);
            count++;
        }
    return ARC_SIGMA_DEG * refinement->walk->misfit * hypot(x, y) / count;
}

static bool refine(struct refinement *refinement, struct error *err)
{
    struct walk_clouds *walk = refinement->walk;
    if (!start(refinement, err))
        return false;
    if (walk->line) {
        locate_clouds(refinement);
        choose_sides(refinement);
        walk->sigma_deg = LINE_SIGMA_DEG;
    } else if (!alternate(refinement, false, err) || !check_pivots(refinement, err) ||
               !alternate(refinement, true, err)) {
        return false;
    }
    walk->sigma_deg = hypot(walk->sigma_deg, arc_sigma_deg(refinement));
    for (size_t n = 0; n < walk->count; n++) {
        const struct sighting *sighting = &refinement->sightings[n];
        const bool placed = sighting->weight > 0 || walk_cloud_is_pivot(&walk->each[n]);
        walk->each[n].azimuth_deg = placed ? angle_from(0, sighting->direction.azimuth_deg) : NAN;
    }
    return true;
}

bool walk_refine(struct walk_clouds *walk, struct error *err)
{
    struct pool pool = {0};
    struct refinement refinement = {walk,
                                    {.channels = walk->channels},
                                    POOL_NEW(&pool, struct sighting, walk->count),
                                    POOL_NEW(&pool, double, walk->count),
                                    .scratch = POOL_NEW(&pool, double, walk->count)};
    const bool ok = pool_ok(&pool, err) && refine(&refinement, err);
    pool_release(&pool);
    return ok;
}
