/* Makes the ripple cue's part of a model, and gives the metric that orders the clouds of a sweep. */
#include "train/cue_trainer.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "train/ripple/trials.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A hum or a fan that was on for part of a sweep, and would otherwise become a direction of its own.
 *
 * A room's late echoes change completely within a few steps. What a longer run of clouds has in common at those delays
 * did not come from the loudspeaker. */

/* Where the plainest hum was heard. */
struct hum {
    bool heard;
    double from_deg, to_deg;
};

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

/* Brings every excerpt to as much of the run's pattern as the median site has. */
static void take_out(struct excerpts *excerpts, const struct sites *sites, const struct cloud_run *run)
{
    float pattern[FEATURES] = {0};
    for (size_t i = 0; i < 3; i++)
        vector_add(pattern, 1, run->sums[i], FEATURES);
    vector_scale(pattern, 1 / sqrtf(vector_dot(pattern, pattern, FEATURES)), FEATURES);
    for (size_t i = 0; i < sites->count; i++)
        excerpts->scratch[i] = vector_dot(sites->sites[i].mean, pattern, FEATURES);
    const float usual = (float)quantile(excerpts->scratch, sites->count, 0.5);
    for (size_t e = 0; e < excerpts->count; e++) {
        float *features = matrix_row(excerpts->features, e);
        vector_add(features, usual - vector_dot(features, pattern, FEATURES), pattern, FEATURES);
    }
}

/* Takes each hum's pattern out of all excerpts, and measures the clouds again. Of the sites it needs only the cloud
 * and the azimuth, and it fills their means. Leaves plainest as it is if there is no hum. */
static void remove_hums(struct excerpts *excerpts, struct clouds *clouds, struct sites *sites, struct hum *plainest)
{
    for (struct site *site = sites->sites; site < sites->sites + sites->count; site++) {
        site->mean = matrix_row(clouds->means, site->cloud);
        site->takes = MAX(clouds->takes[site->cloud], 1);
    }
    for (size_t round = 0; round < MOST_HUMS && clouds->differ; round++) {
        struct gaussian_process gps[CELLS];
        struct cloud_run run = {0};
        gaussian_processes_start(clouds, sites, gps);
        if (!find_run(excerpts, sites, gps, clouds->cell_count, &run))
            break;
        const struct site *first = sites->sites + run.first;
        if (round == 0)
            *plainest = (struct hum){true, first->azimuth_deg, first[3 * run.third - 1].azimuth_deg};
        for (size_t i = run.first - MIN(run.first, 2); i < MIN(run.first + 3 * run.third + 2, sites->count); i++)
            excerpts->clouds[sites->sites[i].cloud].masked = true;
        take_out(excerpts, sites, &run);
        clouds_measure_again(excerpts, clouds);
    }
}

struct ripple_trainer {
    struct cue_trainer base;
    struct pool pool;
    struct excerpts excerpts;
    struct clouds clouds;
    struct site *sites; /* room for each cloud */
    struct hum hum;
    struct separations separations;
    struct ripple_field field;
};

static void destroy(struct cue_trainer *base)
{
    struct ripple_trainer *trainer = (struct ripple_trainer *)base;
    pool_release(&trainer->pool);
    free(trainer);
}

static struct cue_trainer *create(const struct take_plan *plan, struct error *err)
{
    struct ripple_trainer *trainer = NEW(struct ripple_trainer, 1, err);
    if (!trainer)
        return NULL;
    trainer->base.kind = &ripple_trainer_kind;
    trainer->sites = POOL_NEW(&trainer->pool, struct site, plan->clouds);
    if (excerpts_start(&trainer->pool, plan, &trainer->excerpts, err))
        return &trainer->base;
    destroy(&trainer->base);
    return NULL;
}

static bool add_take(struct cue_trainer *base, const struct training_take *take, struct error *err)
{
    (void)err;
    excerpts_add(&((struct ripple_trainer *)base)->excerpts, take);
    return true;
}

static float between_clouds(const void *context, size_t one, size_t other)
{
    const struct clouds *clouds = &((const struct ripple_trainer *)context)->clouds;
    return clouds_distance(clouds, matrix_row(clouds->means, one), matrix_row(clouds->means, other));
}

static float between_takes(const void *context, size_t one, size_t other)
{
    const struct ripple_trainer *trainer = context;
    const struct excerpts *excerpts = &trainer->excerpts;
    return clouds_distance(&trainer->clouds, matrix_row(excerpts->features, one * excerpts->per_take),
                           matrix_row(excerpts->features, other * excerpts->per_take));
}

static void name_strays(const struct excerpts *excerpts, struct corpus *corpus, struct suspects *suspects)
{
    for (size_t n = 0; n < corpus->cloud_count; n++) {
        const struct corpus_cloud *cloud = &corpus->clouds[n];
        for (size_t t = cloud->first_take; t < cloud->first_take + cloud->takes; t++) {
            const struct excerpt *own = &excerpts->each[t * excerpts->per_take];
            if (corpus->takes[t].usable && !own[0].usable && !own[excerpts->per_take - 1].usable) {
                corpus_set_aside(corpus, n, t);
                suspects_add_take(suspects, cloud, &corpus->takes[t], "is unlike the cloud's other takes");
            }
        }
    }
}

/* A hum would mislead the checks of the labels too, so it is taken out along the labelled clouds first. */
static void remove_hums_at_pivots(struct ripple_trainer *trainer, struct corpus *corpus)
{
    struct sites pivots = {.sites = trainer->sites};
    for (size_t n = 0; trainer->clouds.differ && n < corpus->cloud_count; n++)
        if (!isnan(corpus->clouds[n].label_deg) && trainer->clouds.takes[n])
            pivots.sites[pivots.count++] = (struct site){n, .azimuth_deg = corpus->clouds[n].label_deg};
    if (sites_arrange(&pivots, trainer->excerpts.scratch) >= 3)
        remove_hums(&trainer->excerpts, &trainer->clouds, &pivots, &trainer->hum);
    for (size_t n = 0; n < corpus->cloud_count; n++)
        corpus->clouds[n].masked = trainer->excerpts.clouds[n].masked;
}

bool ripple_trainer_measure(struct cue_trainer *base, struct pool *pool, struct corpus *corpus,
                            struct suspects *suspects, struct cue_metric *metric, struct error *err)
{
    struct ripple_trainer *trainer = (struct ripple_trainer *)base;
    struct excerpts *excerpts = &trainer->excerpts;
    for (size_t e = 0; e < excerpts->count; e++)
        excerpts->each[e].usable &= corpus->takes[e / excerpts->per_take].usable;
    if (!clouds_measure(pool, excerpts, corpus->bandwidth_hz, &trainer->clouds, err))
        return false;
    remove_hums_at_pivots(trainer, corpus);
    *metric = (struct cue_metric){.fault = trainer->clouds.fault, trainer, between_clouds, between_takes};
    if (!trainer->clouds.differ)
        return true;
    name_strays(excerpts, corpus, suspects);
    if (!separations_measure(pool, &trainer->clouds, &trainer->separations, err))
        return false;
    metric->separations = trainer->separations;
    return true;
}

/* Gives each site the mean and the number of its excerpts. */
static bool average_sites(struct pool *pool, const struct clouds *clouds, const size_t *site_of, struct sites *sites,
                          struct error *err)
{
    const struct matrix means = matrix_new(pool, sites->count, FEATURES);
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < sites->count; i++) {
        sites->sites[i].mean = matrix_row(means, i);
        sites->sites[i].takes = 0;
    }
    for (size_t n = 0; n < clouds->means.rows; n++)
        if (site_of[n] != NO_SITE) {
            sites->sites[site_of[n]].takes += clouds->takes[n];
            vector_add(matrix_row(means, site_of[n]), (float)clouds->takes[n], matrix_row(clouds->means, n), FEATURES);
        }
    for (size_t i = 0; i < sites->count; i++)
        vector_scale(matrix_row(means, i), 1 / (float)sites->sites[i].takes, FEATURES);
    return true;
}

static void write_note(const struct ripple_trainer *trainer, const struct placement *placement,
                       const struct ripple_model *model, struct model_cue *result)
{
    const double lowest_deg = placement->calibration->header->lowest_label_deg,
                 axis_deg = model->header->mirror_axis_deg;
    char hum[128] = "", symmetry[256] = "";
    if (trainer->hum.heard && !isnan(lowest_deg))
        snprintf(hum, sizeof hum, " A hum or a fan was heard from about %.0f to %.0f degrees, and was taken out.",
                 angle_from(lowest_deg, trainer->hum.from_deg), angle_from(lowest_deg, trainer->hum.to_deg));
    if (!isnan(axis_deg + lowest_deg))
        snprintf(symmetry, sizeof symmetry,
                 " The room sounds the same on both sides of the line through %.0f degrees, so answers are ambiguous. "
                 "Move the microphone 20 cm towards %.0f degrees, and record again.",
                 angle_from(lowest_deg, round(axis_deg)), angle_from(lowest_deg, round(axis_deg) + 90));
    snprintf(result->note, sizeof result->note,
             "It finds sources within 5 cm of the calibrated circle, in this room.%s%s", symmetry, hum);
}

static bool stay_off(struct model_cue *result, const char *reason)
{
    snprintf(result->note, sizeof result->note, "%c%s.", toupper((unsigned char)reason[0]), reason + 1);
    return true;
}

static bool build(struct cue_trainer *base, struct pool *pool, const struct placement *placement,
                  struct model_cue *result, struct error *err)
{
    struct ripple_trainer *trainer = (struct ripple_trainer *)base;
    struct sites sites = *placement->sites;
    sites.sites = trainer->sites;
    bool all_labelled = true;
    for (size_t i = 0; i < sites.count; i++) {
        sites.sites[i] = placement->sites->sites[i];
        all_labelled &= sites.sites[i].labelled;
    }
    if (trainer->clouds.differ && placement->on_circle && !all_labelled)
        remove_hums(&trainer->excerpts, &trainer->clouds, &sites, &trainer->hum);
    if (*trainer->clouds.fault.message)
        return stay_off(result, trainer->clouds.fault.message);
    if (!placement->on_circle)
        return stay_off(result,
                        "it needs a sweep of noise in small steps along one circle, and these clouds are not one");
    struct ripple_model model;
    struct error fault = {""};
    struct ripple_field *field = &trainer->field;
    field->clouds = &trainer->clouds;
    if (!average_sites(pool, field->clouds, placement->site_of, &sites, err) ||
        !warp_fit(pool, &sites, &trainer->separations, &field->warp, err))
        return false;
    gaussian_processes_fit(field->clouds, &field->warp.even, field->gps);
    if (!classes_build(pool, field, placement->calibration, &model, err) ||
        !trials_complete_model(pool, &trainer->excerpts, placement, field, &model, &fault, err))
        return false;
    if (*fault.message)
        return stay_off(result, fault.message);
    write_note(trainer, placement, &model, result);
    result->part = model.part;
    return true;
}

const struct cue_trainer_kind ripple_trainer_kind = {
    .name = "ripple",
    .create = create,
    .add_take = add_take,
    .build = build,
    .destroy = destroy,
};
