#include "train/array/walk/walk.h"

#include "core/angle.h"
#include "core/dense.h"
#include "core/quantile.h"
#include "core/vector.h"

#include <stdlib.h>

enum { FEWEST_PIVOTS = 3, FEWEST_CLOUDS = 6, FEWEST_PLACED = 24, SECTORS = 24 };

/* A clear cloud has this clarity, and this share of the median's. Hiss has about 0.15. */
#define LEAST_CLARITY 0.3
#define LEAST_CLARITY_SHARE 0.6
#define LONGEST_DELAYS 2.0 /* times the upper quartile of their lengths */
#define LINE_ROUNDNESS 0.15

#define LEAST_PLACED_SHARE 0.4
#define MOST_MISFIT 0.2
#define MOST_RENAMING_DEG 50.0 /* between the map's azimuth and the refined one, */
#define MOST_RENAMED_SHARE 0.3 /* for all but this share of the clouds */
#define WIDEST_GAP_DEG 45.0    /* but for one open side */
#define LEAST_ARC_DEG 75.0

static double length_s(const struct walk_clouds *walk, const struct walk_cloud *cloud)
{
    return sqrtf(vector_dot(cloud->delays.delay_s, cloud->delays.delay_s, walk->channels));
}

static bool find_clear(struct walk_clouds *walk, struct error *err)
{
    double *values = NEW(double, walk->count, err);
    if (!values)
        return false;
    for (size_t n = 0; n < walk->count; n++)
        values[n] = walk->each[n].delays.clarity;
    const double least_clarity = fmax(LEAST_CLARITY_SHARE * quantile(values, walk->count, 0.5), LEAST_CLARITY);
    size_t count = 0;
    for (size_t n = 0; n < walk->count; n++)
        if (walk->each[n].delays.clarity >= least_clarity)
            values[count++] = length_s(walk, &walk->each[n]);
    const double longest_s = LONGEST_DELAYS * quantile(values, count, 0.75);
    for (struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++) {
        cloud->clear =
            cloud->delays.clarity >= least_clarity && (length_s(walk, cloud) <= longest_s || !isnan(cloud->label_deg));
        cloud->phase_deg = cloud->named_deg = cloud->azimuth_deg = NAN;
    }
    free(values);
    return true;
}

/* By the two largest second moments of the pivots' delays. Those of the other clouds depend on where people linger. */
static bool find_line(struct walk_clouds *walk, struct error *err)
{
    const size_t channels = walk->channels;
    double moments[ARRAY_MOST_CHANNELS * ARRAY_MOST_CHANNELS] = {0}, values[2], vectors[2 * ARRAY_MOST_CHANNELS];
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++)
        for (size_t i = 0; cloud->clear && !isnan(cloud->label_deg) && i < channels * channels; i++)
            moments[i] += (double)cloud->delays.delay_s[i / channels] * cloud->delays.delay_s[i % channels];
    if (!dense_eigen(moments, channels, 2, values, vectors, err))
        return false;
    walk->line = values[1] <= LINE_ROUNDNESS * LINE_ROUNDNESS * values[0];
    return true;
}

static bool is_new_direction(const struct walk_clouds *walk, const struct walk_cloud *pivot)
{
    for (const struct walk_cloud *earlier = walk->each; earlier < pivot; earlier++)
        if (earlier->clear && fabs(angle_turn(earlier->label_deg, pivot->label_deg)) < 20)
            return false;
    return true;
}

bool walk_screen(struct walk_clouds *walk, struct error *err)
{
    if (!find_clear(walk, err))
        return false;
    size_t clear = 0, directions = 0;
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++) {
        clear += cloud->clear;
        directions += cloud->clear && !isnan(cloud->label_deg) && is_new_direction(walk, cloud);
    }
    if (clear < FEWEST_CLOUDS)
        return error_set(err,
                         "only %zu of the %zu clouds have sound from one clear direction; speak up, keep within 2 m of "
                         "the device, and turn off other sounds",
                         clear, walk->count);
    if (directions < FEWEST_PIVOTS)
        return error_set(err,
                         "only %zu of the named directions could be heard clearly, and %d are needed; speak from 0, "
                         "90, 180 and 270 degrees, about 1 m away",
                         directions, FEWEST_PIVOTS);
    return find_line(walk, err);
}

/* Those sectors are empty in which no cloud of the walk itself lies. The widest run of them may be an open side. */
static bool check_gaps(const struct walk_clouds *walk, struct error *err)
{
    const double sector_deg = 360.0 / SECTORS;
    bool heard[SECTORS] = {0};
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++)
        if (!isnan(cloud->azimuth_deg) && isnan(cloud->label_deg))
            heard[(size_t)(angle_from(0, cloud->azimuth_deg) / sector_deg) % SECTORS] = true;
    struct gap {
        size_t first, sectors;
    } widest = {0}, second = {0};
    for (size_t first = 0; first < SECTORS; first++) {
        struct gap gap = {first, 0};
        while (heard[(first + SECTORS - 1) % SECTORS] && !heard[(first + gap.sectors) % SECTORS])
            gap.sectors++;
        if (gap.sectors > second.sectors)
            second = gap.sectors > widest.sectors ? widest : gap;
        if (gap.sectors > widest.sectors)
            widest = gap;
    }
    if (360 - (double)widest.sectors * sector_deg < LEAST_ARC_DEG)
        return error_set(err, "all the speech came from about %.0f degrees; walk round the device while you talk",
                         angle_from(0, ((double)widest.first + (double)widest.sectors / 2) * sector_deg + 180));
    /* A line hears little change near its ends, so its clouds shun them. */
    return (double)second.sectors * sector_deg <= WIDEST_GAP_DEG * (1 + walk->line) ||
           error_set(
               err, "the walk has no speech from between %.0f and %.0f degrees; walk there too, talking all the way",
               (double)second.first * sector_deg, angle_from(0, (double)(second.first + second.sectors) * sector_deg));
}

bool walk_judge(const struct walk_clouds *walk, struct error *err)
{
    size_t placed = 0, renamed = 0;
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++) {
        placed += !isnan(cloud->azimuth_deg);
        renamed += fabs(angle_turn(cloud->named_deg, cloud->azimuth_deg)) > MOST_RENAMING_DEG;
    }
    if (placed < FEWEST_PLACED || (double)placed < LEAST_PLACED_SHARE * (double)walk->count)
        return error_set(err,
                         "only %zu of the %zu clouds could be placed; walk round the device for two minutes, talking "
                         "all the way, in a room that is otherwise quiet",
                         placed, walk->count);
    if (!check_gaps(walk, err))
        return false;
    return (walk->misfit <= MOST_MISFIT && (double)renamed <= MOST_RENAMED_SHARE * (double)placed) ||
           error_set(err, "the sounds of the walk do not form a ring round the device; keep the device still and away "
                          "from walls, with its capsules level, and walk again, or use a turntable");
}

bool walk_place(struct pool *pool, struct walk_clouds *walk, struct graph *graph, struct error *err)
{
    return walk_screen(walk, err) && walk_map(pool, walk, WALK_MAHALANOBIS, graph, err) && walk_name(walk, err) &&
           walk_refine(walk, err) && walk_judge(walk, err);
}
