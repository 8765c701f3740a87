/* What each stage of placing a walk earns. Usage: walk_stages CHANNELS LABEL...
 *
 * Standard input has the clouds' sound as floats, a second each, interleaved; there is a label or "nan" for each.
 * Prints a line for each way of placing them: its name, and then each cloud's azimuth. */
#include "train/array/clouds.h"
#include "train/array/walk/walk.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static struct error failure;

static void must(bool done)
{
    if (!done)
        errx(1, "%s", failure.message);
}

static void hear(struct pool *pool, struct walk_clouds *walk)
{
    struct channel_list channels = {(uint32_t)walk->channels, .count = (uint32_t)walk->channels};
    for (uint32_t m = 0; m < channels.count; m++)
        channels.index[m] = m;
    struct cloud_listener listener;
    struct correlator correlator;
    struct array_cloud cloud = {.cross = cross_new(pool, walk->channels)};
    float *samples = POOL_NEW(pool, float, CUE_RATE_HZ * walk->channels);
    must(cloud_listener_create(pool, &channels, &listener, &failure) &&
         correlator_create(pool, DELAY_LONGEST_S, &correlator, &failure));
    for (size_t n = 0; n < walk->count; n++) {
        if (fread(samples, walk->channels * sizeof *samples, CUE_RATE_HZ, stdin) != CUE_RATE_HZ)
            errx(1, "there is less sound than there are labels");
        cross_clear(cloud.cross);
        cloud_listen(&listener, samples, CUE_RATE_HZ, &cloud);
        walk->each[n].delays = delays_of_cloud(&correlator, cloud.cross, ARRAY_BINS);
    }
    cloud_listener_destroy(&listener);
}

/* A way that is refused places nothing. */
static void print(const char *name, const struct walk_clouds *walk, bool placed, bool refined)
{
    printf("%s", name);
    for (const struct walk_cloud *cloud = walk->each; cloud < walk->each + walk->count; cloud++)
        printf("\t%.2f", !placed ? NAN : refined ? cloud->azimuth_deg : cloud->named_deg);
    putchar('\n');
}

static bool name_by_map(struct pool *pool, struct walk_clouds *walk, enum walk_metric metric)
{
    struct graph graph;
    return walk_screen(walk, &failure) && walk_map(pool, walk, metric, &graph, &failure) && walk_name(walk, &failure);
}

/* Each cloud in turn is refined beside the pivots, and no other cloud. */
static void place_by_pivots(struct pool *pool, struct walk_clouds *walk)
{
    struct walk_clouds few = *walk;
    few.each = POOL_NEW(pool, struct walk_cloud, walk->count + 1);
    must(pool_ok(pool, &failure) && walk_screen(walk, &failure));
    size_t pivots = 0;
    for (size_t n = 0; n < walk->count; n++)
        if (!isnan(walk->each[n].label_deg))
            few.each[pivots++] = walk->each[n];
    few.count = pivots + 1;
    for (size_t n = 0; n < walk->count; n++) {
        few.each[pivots] = walk->each[n];
        walk->each[n].azimuth_deg = walk_refine(&few, &failure) ? few.each[pivots].azimuth_deg : NAN;
    }
}

int main(int count, char **arguments)
{
    const size_t channels = count > 2 ? strtoul(arguments[1], NULL, 10) : 0;
    if (channels < 2 || channels > ARRAY_MOST_CHANNELS)
        errx(2, "usage: walk_stages CHANNELS LABEL...");
    struct pool pool = {0};
    struct walk_clouds walk = {POOL_NEW(&pool, struct walk_cloud, count - 2), (size_t)count - 2, .channels = channels};
    must(pool_ok(&pool, &failure));
    for (size_t n = 0; n < walk.count; n++)
        walk.each[n].label_deg = strtod(arguments[n + 2], NULL);
    hear(&pool, &walk);
    place_by_pivots(&pool, &walk);
    print("The round body, from the pivots alone", &walk, true, true);
    print("The map, with a Euclidean metric", &walk, name_by_map(&pool, &walk, WALK_EUCLIDEAN), false);
    const bool named = name_by_map(&pool, &walk, WALK_MAHALANOBIS);
    print("The map, with the Mahalanobis metric", &walk, named, false);
    print("That map, and then the round body (pinna)", &walk, named && walk_refine(&walk, &failure), true);
    print("The round body from all clouds, without the map", &walk,
          walk_screen(&walk, &failure) && walk_refine(&walk, &failure), true);
    pool_release(&pool);
    return 0;
}
