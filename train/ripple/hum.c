#include "train/ripple/hum.h"

#include "core/quantile.h"
#include "core/ripple/coherence.h"
#include "train/ripple/gaussian_process.h"

#include <math.h>

enum { MOST_HUMS = 3 };

static const double COHERENCE_ALLOWANCE = 1.5; /* it is this much wider in some parts of a room than in others */
static const float UNRELATED = 0.1F;
static const double LEAST_RISE_DB = 0.5; /* a fan that is fainter than this leaves no trace */
static const double LEAST_NATS = 30;     /* rooms give the best of all runs up to about 18 */

/* Three stretches of neighbouring sites in a row, and the sum of the means in each. */
struct cloud_run {
    size_t first, third;
    float sums[3][FEATURES];
};

/* Of the three stretches, over some features: each one's product with itself, and with the next. */
struct products {
    float own[3], next[3];
    float width;
};

static void add_products(const struct cloud_run *run, struct cell cell, struct products *products)
{
    for (size_t i = 0; i < 3; i++) {
        const float *one = run->sums[i] + cell.first;
        products->own[i] += vector_dot(one, one, cell.width);
        products->next[i] += vector_dot(one, run->sums[(i + 1) % 3] + cell.first, cell.width);
    }
    products->width += (float)cell.width;
}

/* The nats for more in common than the room gives. A hum is in all three stretches, so the least of their correlations
 * counts: the two sides of a room's line of symmetry are alike too, but in only one pair. */
static double excess_nats(struct products products, float of_room)
{
    float least = 1;
    for (size_t i = 0; i < 3; i++)
        least = smaller(products.next[i] / sqrtf(products.own[i] * products.own[(i + 1) % 3] + 1e-9F), least);
    least = larger(least, of_room);
    return products.width / 2 * quick_log((1.05F - of_room * of_room) / (1.05F - least * least));
}

static double mean_level_db(const struct excerpts *excerpts, const struct site *sites, size_t count)
{
    double sum_db = 0;
    for (const struct site *site = sites; site < sites + count; site++)
        sum_db += spectrum_sum_level_dbfs(&excerpts->clouds[site->cloud].first_sound);
    return count ? sum_db / (double)count : INFINITY;
}

/* Where the loudspeaker crosses one of a room's axes, the echoes along that axis stand still, and look like a fan. But
 * they do not make the takes louder than those on one side. */
static bool is_louder(const struct excerpts *excerpts, const struct sites *sites, const struct cloud_run *run)
{
    const size_t count = 3 * run->third, before = MIN(run->first, count),
                 after = MIN(sites->count - run->first - count, count);
    const struct site *first = sites->sites + run->first;
    return mean_level_db(excerpts, first, count) >
           fmin(mean_level_db(excerpts, first - before, before), mean_level_db(excerpts, first + count, after)) +
               LEAST_RISE_DB;
}

/* Tones fill a few of the late cells. A fan is faint in all of them, and shows when those that the room leaves
 * unrelated are taken together, where each of the three pairs is a witness. */
static double evidence(const struct excerpts *excerpts, const struct sites *sites, const struct cloud_run *run,
                       const struct gaussian_process *gps, size_t cells)
{
    const struct site *inner = sites->sites + run->first + run->third;
    const double apart_deg = inner[run->third].azimuth_deg - inner[-1].azimuth_deg;
    struct products unrelated = {0};
    double of_tones = 0;
    for (const struct gaussian_process *gp = gps; gp < gps + cells; gp++) {
        if (!features_cell_is_late(gp->cell))
            continue;
        const float of_room = coherence((float)(apart_deg / gp->coherent_deg / COHERENCE_ALLOWANCE));
        struct products products = {0};
        add_products(run, gp->cell, &products);
        of_tones += excess_nats(products, of_room);
        if (of_room < UNRELATED)
            add_products(run, gp->cell, &unrelated);
    }
    const double of_fan = 3 * excess_nats(unrelated, UNRELATED / 2);
    return of_fan > fmax(of_tones, LEAST_NATS) && is_louder(excerpts, sites, run) ? of_fan : of_tones;
}

static void add_site(const struct sites *sites, struct cloud_run *run, size_t offset, float sign)
{
    for (size_t i = 0; i < 3; i++)
        vector_add(run->sums[i], sign, sites->sites[run->first + i * run->third + offset].mean, FEATURES);
}

/* Returns false if the room explains every run. */
VECTORISED static bool find_run(const struct excerpts *excerpts, const struct sites *sites,
                                const struct gaussian_process *gps, size_t cells, struct cloud_run *best)
{
    double most_nats = 0;
    for (size_t third = 1; 3 * third <= sites->count; third += (third + 1) / 2) {
        struct cloud_run run = {.third = third};
        for (size_t offset = 0; offset + 1 < third; offset++)
            add_site(sites, &run, offset, 1);
        for (; run.first + 3 * third <= sites->count; run.first++) {
            add_site(sites, &run, third - 1, 1);
            const double nats = evidence(excerpts, sites, &run, gps, cells);
            if (nats > most_nats) {
                most_nats = nats;
                *best = run;
            }
            add_site(sites, &run, 0, -1);
        }
    }
    return most_nats > LEAST_NATS;
}

/* Brings every excerpt to as much of the run's pattern as the median site has. scratch has a number per site. */
static void take_out(struct excerpts *excerpts, const struct sites *sites, const struct cloud_run *run, double *scratch)
{
    float pattern[FEATURES] = {0};
    for (size_t i = 0; i < 3; i++)
        vector_add(pattern, 1, run->sums[i], FEATURES);
    vector_scale(pattern, 1 / sqrtf(vector_dot(pattern, pattern, FEATURES)), FEATURES);
    for (size_t i = 0; i < sites->count; i++)
        scratch[i] = vector_dot(sites->sites[i].mean, pattern, FEATURES);
    const float usual = (float)quantile(scratch, sites->count, 0.5);
    for (size_t e = 0; e < excerpts->count; e++) {
        float *features = matrix_row(excerpts->features, e);
        vector_add(features, usual - vector_dot(features, pattern, FEATURES), pattern, FEATURES);
    }
}

struct hum hum_remove(struct excerpts *excerpts, struct clouds *clouds, struct sites *sites, double *scratch)
{
    for (struct site *site = sites->sites; site < sites->sites + sites->count; site++) {
        site->mean = matrix_row(clouds->means, site->cloud);
        site->takes = MAX(clouds->takes[site->cloud], 1);
    }
    struct hum plainest = {0};
    for (size_t round = 0; round < MOST_HUMS && clouds->differ; round++) {
        struct gaussian_process gps[CELLS];
        struct cloud_run run = {0};
        gaussian_processes_start(clouds, sites, gps);
        if (!find_run(excerpts, sites, gps, clouds->cell_count, &run))
            break;
        const struct site *first = sites->sites + run.first;
        if (!plainest.heard)
            plainest = (struct hum){true, first->azimuth_deg, first[3 * run.third - 1].azimuth_deg};
        for (size_t i = run.first - MIN(run.first, 2); i < MIN(run.first + 3 * run.third + 2, sites->count); i++)
            excerpts->clouds[sites->sites[i].cloud].masked = true;
        take_out(excerpts, sites, &run, scratch);
        clouds_measure_again(excerpts, clouds);
    }
    return plainest;
}
