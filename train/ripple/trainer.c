#include "train/ripple/trainer.h"

#include "core/angle.h"
#include "core/ripple/cue.h"
#include "core/vector.h"
#include "train/ripple/hum.h"
#include "train/ripple/precision.h"
#include "train/ripple/separation.h"
#include "train/ripple/symmetry.h"
#include "train/ripple/threshold.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct ripple_trainer {
    struct cue_trainer base;
    struct pool pool;
    struct excerpts excerpts;
    struct clouds clouds;
    struct hum hum;
    struct separations separations;
    struct ripple_field field;
};

static void destroy(struct cue_trainer *base)
{
    struct ripple_trainer *trainer = (struct ripple_trainer *)base;
    excerpts_end(&trainer->excerpts);
    pool_release(&trainer->pool);
    free(trainer);
}

static struct cue_trainer *create(const struct take_plan *plan, struct error *err)
{
    struct ripple_trainer *trainer = NEW(struct ripple_trainer, 1, err);
    if (!trainer)
        return NULL;
    trainer->base.kind = &ripple_trainer_kind;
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

/* The labelled clouds in the order of their labels; none if they are too few. A hum would mislead the checks of those
 * labels too, so it is taken out now. */
static bool arrange_pivots(struct pool *pool, struct ripple_trainer *trainer, struct corpus *corpus,
                           struct sites *pivots, struct error *err)
{
    *pivots = (struct sites){.sites = POOL_NEW(pool, struct site, corpus->cloud_count)};
    double *scratch = POOL_NEW(pool, double, corpus->cloud_count);
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; trainer->clouds.differ && n < corpus->cloud_count; n++)
        if (!isnan(corpus->clouds[n].label_deg) && trainer->clouds.takes[n])
            pivots->sites[pivots->count++] = (struct site){n, .azimuth_deg = corpus->clouds[n].label_deg};
    if (sites_arrange(pivots, scratch) >= 3)
        trainer->hum = hum_remove(&trainer->excerpts, &trainer->clouds, pivots, scratch);
    for (size_t n = 0; n < corpus->cloud_count; n++)
        corpus->clouds[n].masked = trainer->excerpts.clouds[n].masked;
    return true;
}

static bool remove_hum_between_pivots(struct pool *pool, struct ripple_trainer *trainer, const struct sites *placed,
                                      struct error *err)
{
    struct sites sites = *placed;
    sites.sites = POOL_NEW(pool, struct site, sites.count);
    double *scratch = POOL_NEW(pool, double, sites.count);
    if (!pool_ok(pool, err))
        return false;
    bool all_labelled = true;
    for (size_t i = 0; i < sites.count; i++) {
        sites.sites[i] = placed->sites[i];
        all_labelled &= sites.sites[i].labelled;
    }
    const struct hum hum =
        all_labelled ? trainer->hum : hum_remove(&trainer->excerpts, &trainer->clouds, &sites, scratch);
    if (hum.heard)
        trainer->hum = hum;
    return true;
}

static bool measure(struct cue_trainer *base, struct pool *pool, struct corpus *corpus, struct suspects *suspects,
                    struct cue_metric *metric, struct error *err)
{
    struct ripple_trainer *trainer = (struct ripple_trainer *)base;
    struct excerpts *excerpts = &trainer->excerpts;
    for (size_t e = 0; e < excerpts->count; e++)
        excerpts->each[e].usable &= corpus->takes[e / excerpts->per_take].usable;
    struct sites pivots;
    if (!clouds_measure(pool, excerpts, corpus->bandwidth_hz, &trainer->clouds, err) ||
        !arrange_pivots(pool, trainer, corpus, &pivots, err))
        return false;
    *metric = (struct cue_metric){.fault = trainer->clouds.fault, trainer, between_clouds, between_takes};
    if (!trainer->clouds.differ)
        return true;
    name_strays(excerpts, corpus, suspects);
    if (!separations_measure(pool, &trainer->clouds, &trainer->separations, err))
        return false;
    metric->separations = trainer->separations;
    return true;
}

/* A copy of the placement's sites, with the mean and the number of their excerpts. */
static bool average_sites(struct pool *pool, const struct clouds *clouds, const struct placement *placement,
                          struct sites *sites, struct error *err)
{
    *sites = *placement->sites;
    sites->sites = POOL_NEW(pool, struct site, sites->count);
    const struct matrix means = matrix_new(pool, sites->count, FEATURES);
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < sites->count; i++) {
        sites->sites[i] = placement->sites->sites[i];
        sites->sites[i].mean = matrix_row(means, i);
        sites->sites[i].takes = 0;
    }
    for (size_t n = 0; n < clouds->means.rows; n++)
        if (placement->site_of[n] != NO_SITE) {
            sites->sites[placement->site_of[n]].takes += clouds->takes[n];
            vector_add(matrix_row(means, placement->site_of[n]), (float)clouds->takes[n], matrix_row(clouds->means, n),
                       FEATURES);
        }
    for (size_t i = 0; i < sites->count; i++)
        vector_scale(matrix_row(means, i), 1 / (float)sites->sites[i].takes, FEATURES);
    return true;
}

static float recorded_error_deg(const struct ripple_model *model, const struct trial *trial)
{
    return trial->made ? (float)fmin(trial_answered_error_deg(model, trial), INFINITY) : NAN;
}

/* Whether most takes were found, near their own clouds or at least within a few degrees. */
static bool judge(const struct trials *trials, struct error *fault)
{
    const size_t asked = trials_collect(trials, trials->of_take, trial_strength);
    const size_t answered = trials_collect(trials, trials->of_take, trial_answered_error_deg);
    const size_t found = trials_collect(trials, trials->of_take, trial_near_error_deg);
    return 2 * found > asked ||
           (2 * answered > asked && trials_quantile(trials, trials->of_take, trial_answered_error_deg, 0.5) < 3) ||
           error_set(fault,
                     "only %zu of %zu takes were located near their own azimuth when left out; record longer or "
                     "louder takes, at least 2 in each cloud, and see that the room keeps still and the turntable does "
                     "not slip between passes. If the takes of one azimuth are from several distances or heights, give "
                     "those in the manifest",
                     found, asked);
}

/* Completes the model, and fills the placement's errors and, if the model is of no use, fault. */
static bool cross_validate(struct pool *pool, const struct ripple_trainer *trainer, const struct placement *placement,
                           struct ripple_model *model, struct error *fault, struct error *err)
{
    struct trials trials;
    if (!trials_run(pool, &trainer->excerpts, placement, &trainer->field, model, &trials, err))
        return false;
    model->header->mirror_axis_deg = symmetry_axis_deg(&trainer->field, &trials);
    if (!threshold_derive(pool, &trials, placement->bandwidth_hz, model, err))
        return false;
    precision_derive(&trials, placement->bandwidth_hz, model);
    for (size_t i = 0; i < trials.sites; i++)
        placement->errors[placement->sites->sites[i].cloud] = (struct cloud_errors){
            recorded_error_deg(model, &trials.of_take[i]), recorded_error_deg(model, &trials.of_cloud[i])};
    judge(&trials, fault);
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
    if (trainer->clouds.differ && placement->on_circle &&
        !remove_hum_between_pivots(pool, trainer, placement->sites, err))
        return false;
    if (*trainer->clouds.fault.message)
        return stay_off(result, trainer->clouds.fault.message);
    if (!placement->on_circle)
        return stay_off(result,
                        "it needs a sweep of noise in small steps along one circle, and these clouds are not one");
    struct sites sites;
    struct ripple_model model;
    struct error fault = {""};
    struct ripple_field *field = &trainer->field;
    field->clouds = &trainer->clouds;
    if (!average_sites(pool, field->clouds, placement, &sites, err) ||
        !warp_fit(pool, &sites, &trainer->separations, &field->warp, err))
        return false;
    gaussian_processes_fit(field->clouds, &field->warp.even, field->gps);
    if (!classes_build(pool, field, placement->calibration, &model, err) ||
        !cross_validate(pool, trainer, placement, &model, &fault, err))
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
    .measure = measure,
    .build = build,
    .destroy = destroy,
};
