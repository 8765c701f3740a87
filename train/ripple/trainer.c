#include "train/ripple/trainer.h"

#include "core/ripple/cue.h"
#include "core/vector.h"
#include "train/ripple/classes.h"
#include "train/ripple/separation.h"
#include "train/ripple/validation.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

struct ripple_trainer {
    struct cue_trainer base;
    struct pool pool;
    struct excerpts excerpts;
    struct clouds clouds;
    struct process processes[CELLS];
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

static bool measure(struct cue_trainer *base, struct pool *pool, struct corpus *corpus, struct suspects *suspects,
                    struct cue_metric *metric, struct error *err)
{
    struct ripple_trainer *trainer = (struct ripple_trainer *)base;
    struct excerpts *excerpts = &trainer->excerpts;
    for (size_t e = 0; e < excerpts->count; e++)
        excerpts->each[e].usable &= corpus->takes[e / excerpts->per_take].usable;
    if (!clouds_measure(pool, excerpts, corpus->bandwidth_hz, &trainer->clouds, err))
        return false;
    *metric = (struct cue_metric){.fault = trainer->clouds.fault, trainer, between_clouds, between_takes};
    if (!trainer->clouds.differ)
        return true;
    name_strays(excerpts, corpus, suspects);
    return separations_measure(pool, &trainer->clouds, &metric->separations, err);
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

/* Everything but the classes and what cross-validation finds. */
static bool start_model(struct pool *pool, const struct ripple_trainer *trainer, const struct sites *sites,
                        struct ripple_model *model, struct error *err)
{
    const struct clouds *clouds = &trainer->clouds;
    const struct process *processes = trainer->processes;
    const struct class_grid grid = classes_plan(sites, processes, clouds->cell_count);
    struct ripple_sizes sizes = {(uint32_t)clouds->cell_count, 0, (uint32_t)grid.count, sites->closed};
    for (size_t c = 0; c < sizes.cells; c++)
        sizes.dimensions += (uint32_t)processes[c].cell.width;
    if (!ripple_model_create(pool, sizes, model, err))
        return false;
    model->header->first_deg = grid.first_deg;
    model->header->spacing_deg = grid.spacing_deg;
    model->header->take_seconds = clouds->take_seconds;
    model->header->step_deg = sites->step_deg;
    if (clouds_ring(clouds))
        model->header->coherent_deg_hz = processes[0].coherent_deg * processes[0].cell.centre_hz;
    memcpy(model->centre, clouds->centre, sizeof clouds->centre);
    memcpy(model->scale, clouds->scale, sizeof clouds->scale);
    for (size_t c = 0; c < clouds->cell_count; c++) {
        model->cells[c] = clouds->cells[c];
        model->cells[c].signal = (float)process_signal(&processes[c]);
    }
    return true;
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
    if (*trainer->clouds.fault.message)
        return stay_off(result, trainer->clouds.fault.message);
    if (!placement->on_circle)
        return stay_off(result,
                        "it needs a sweep of noise in small steps along one circle, and these clouds are not one");
    struct sites sites;
    struct ripple_model model;
    struct error fault = {""};
    if (!average_sites(pool, &trainer->clouds, placement, &sites, err))
        return false;
    processes_fit(&trainer->clouds, &sites, trainer->processes);
    if (!start_model(pool, trainer, &sites, &model, err))
        return false;
    classes_place(&sites, placement->calibration, &model);
    classes_interpolate(&sites, trainer->processes, &model);
    if (!validation_run(pool, &trainer->excerpts, placement, &sites, trainer->processes, &model, &fault, err))
        return false;
    if (*fault.message)
        return stay_off(result, fault.message);
    snprintf(result->note, sizeof result->note, "It finds sources within 5 cm of the calibrated circle, in this room.");
    result->part = model.part;
    return true;
}

const struct cue_trainer_kind ripple_trainer_kind = {
    &ripple_cue, create, add_take, .measure = measure, .build = build, .destroy = destroy,
};
