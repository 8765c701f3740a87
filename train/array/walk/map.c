#include "train/array/walk/walk.h"

#include "core/angle.h"
#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "core/manifold/mahalanobis.h"
#include "core/vector.h"

#include <stdlib.h>

enum { FEWEST_NEIGHBOURS = 48, MOST_NEIGHBOURS = 200, COMPANY = 2 };

/* Under the metric the clouds lie on a ring of radius 1, so these distances are about radians. */
#define KERNEL_SCALE 0.25 /* squared */
#define LONELY 0.6F       /* a cloud with too little company this near is a stray */
#define OVERHEAD 0.45     /* of the usual radius */

#define SHRINKAGE 0.01 /* of the delays' whole variance, under which a direction is not magnified further */

struct walk_space {
    struct matrix points; /* the delays, scaled */
    struct mahalanobis metric;
};

static void distances_from(const void *context, size_t from, float *squared_distance)
{
    const struct walk_space *space = context;
    for (size_t n = 0; n < space->points.rows; n++)
        squared_distance[n] =
            mahalanobis_squared(&space->metric, matrix_row(space->points, from), matrix_row(space->points, n));
}

/* Sound from the opposite side has about the opposite delays, so half a circle gives the same metric as a whole. */
static bool fit_metric(struct pool *pool, const struct walk_clouds *walk, enum walk_metric kind,
                       struct walk_space *space, struct error *err)
{
    struct matrix both = matrix_new(pool, 2 * walk->count, walk->channels);
    space->points = matrix_new(pool, walk->count, walk->channels);
    if (!pool_ok(pool, err))
        return false;
    float squares = 1e-9F, floor[ARRAY_MOST_CHANNELS];
    both.rows = 0;
    for (size_t n = 0; n < walk->count; n++) {
        float *point = matrix_row(space->points, n);
        vector_add(point, 1e3F, walk->each[n].delays.delay_s, walk->channels);
        if (!walk->each[n].clear)
            continue;
        vector_add(matrix_row(both, both.rows++), 1, point, walk->channels);
        vector_add(matrix_row(both, both.rows++), -1, point, walk->channels);
        squares += 2 * vector_dot(point, point, walk->channels);
    }
    for (size_t m = 0; m < walk->channels; m++)
        floor[m] = squares / (float)both.rows;
    return mahalanobis_regularised(pool, both, floor, kind == WALK_MAHALANOBIS ? SHRINKAGE : 1, &space->metric, err);
}

/* A talker above the plane has shorter delays in the same proportions, so only the proportions are kept. On a line
 * there is nothing else to go by. */
static void project_on_ring(struct walk_clouds *walk, struct walk_space *space)
{
    static const float origin[ARRAY_MOST_CHANNELS];
    double squares = 1e-9, count = 0;
    for (size_t n = 0; n < walk->count; n++)
        if (walk->each[n].clear) {
            squares += mahalanobis_squared(&space->metric, matrix_row(space->points, n), origin);
            count++;
        }
    const double usual = sqrt(squares / count);
    for (size_t n = 0; n < walk->count; n++) {
        float *point = matrix_row(space->points, n);
        const double radius = walk->line ? usual : sqrt(mahalanobis_squared(&space->metric, point, origin) + 1e-12);
        walk->each[n].clear &= radius >= OVERHEAD * usual || !isnan(walk->each[n].label_deg);
        vector_scale(point, (float)(1 / radius), walk->channels);
    }
}

/* The graph has a node for every cloud. Those that are not clear are moved onto the nearest that is, where they can
 * neither break off nor make a short cut. */
static void shelter_strays(struct walk_clouds *walk, struct walk_space *space, float *squared_distance)
{
    for (size_t n = 0; n < walk->count; n++) {
        size_t company = 0;
        distances_from(space, n, squared_distance);
        for (size_t other = 0; other < walk->count; other++)
            company += other != n && walk->each[other].clear && squared_distance[other] < LONELY * LONELY;
        walk->each[n].clear &= company >= COMPANY || !isnan(walk->each[n].label_deg);
    }
    for (size_t n = 0; n < walk->count; n++) {
        if (walk->each[n].clear)
            continue;
        distances_from(space, n, squared_distance);
        for (size_t other = 0; other < walk->count; other++)
            squared_distance[other] = walk->each[other].clear ? -squared_distance[other] : -INFINITY;
        memcpy(matrix_row(space->points, n), matrix_row(space->points, vector_largest(squared_distance, walk->count)),
               walk->channels * sizeof(float));
    }
}

bool walk_map(struct pool *pool, struct walk_clouds *walk, enum walk_metric metric, struct graph *graph,
              struct error *err)
{
    float *scratch = POOL_NEW(pool, float, walk->count);
    struct walk_space space;
    struct neighbours neighbours;
    struct diffusion_map map;
    if (!fit_metric(pool, walk, metric, &space, err))
        return false;
    project_on_ring(walk, &space);
    shelter_strays(walk, &space, scratch);
    /* Many neighbours, so that a place where someone stood for long is still joined to the rest. */
    const size_t count = MIN(MAX(walk->count / 3, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS);
    if (!neighbours_by_metric(pool, walk->count, distances_from, &space, count, &neighbours, err) ||
        !graph_from_neighbours(pool, &neighbours, graph, err))
        return false;
    kernel_apply(graph, (struct kernel){KERNEL_SCALE, NULL, 1, scratch});
    if (!diffusion_map_build(pool, graph, 2, &map, err))
        return false;
    /* A ring maps to a circle and an arc to a horseshoe, and both wind once round the origin. */
    for (size_t n = 0; n < walk->count; n++)
        walk->each[n].phase_deg = atan2f(matrix_row(map.vectors, n)[1], matrix_row(map.vectors, n)[0]) / RAD_PER_DEG;
    return true;
}

/* The nearest pivot in one sense round the map, and how far it is. One at the very place counts only backwards. */
static const struct walk_cloud *next_pivot(const struct walk_clouds *walk, double phase_deg, double sense,
                                           double *away_deg)
{
    const struct walk_cloud *next = walk->each;
    *away_deg = INFINITY;
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++) {
        const double turn_deg = angle_from(sense > 0 ? 1e-9 : 0, sense * (cloud->phase_deg - phase_deg));
        if (walk_cloud_is_pivot(cloud) && turn_deg < *away_deg) {
            *away_deg = turn_deg;
            next = cloud;
        }
    }
    return next;
}

/* Labels that are close may come in either order. */
static double label_turn_deg(const struct walk_cloud *from, const struct walk_cloud *to, double sense)
{
    return sense * angle_from(-15, sense * (to->label_deg - from->label_deg));
}

/* How many turns the labels make, in one sense, while the phase makes one. */
static long count_turns(const struct walk_clouds *walk, double sense)
{
    double sum_deg = 0, away_deg;
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++)
        if (walk_cloud_is_pivot(cloud))
            sum_deg += label_turn_deg(cloud, next_pivot(walk, cloud->phase_deg, 1, &away_deg), sense);
    return lround(sense * sum_deg / 360);
}

bool walk_name(struct walk_clouds *walk, struct error *err)
{
    if (walk->line)
        return true;
    const double sense = count_turns(walk, 1) == 1 ? 1 : -1;
    if (count_turns(walk, sense) != 1)
        return error_set(err, "the named directions do not sound in the order of their labels; speak from them again, "
                              "without moving the device, and then walk all the way round it");
    for (struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++) {
        double back_deg, on_deg;
        const struct walk_cloud *before = next_pivot(walk, cloud->phase_deg, -1, &back_deg);
        const struct walk_cloud *after = next_pivot(walk, cloud->phase_deg, 1, &on_deg);
        if (cloud->clear)
            cloud->named_deg =
                before->label_deg + label_turn_deg(before, after, sense) * back_deg / (back_deg + on_deg);
    }
    return true;
}
