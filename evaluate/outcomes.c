/* What a model says of each labelled sound in a manifest. */
#include "evaluate/evaluation.h"

#include "core/angle.h"
#include "core/limits.h"
#include "locate/recording.h"

#include <stdlib.h>

struct evaluation_run {
    struct pool *pool;
    struct recording_job job;
    struct file_excerpts *excerpts;
};

static int by_sound(const void *a, const void *b)
{
    const struct outcome *first = a, *second = b;
    return excerpt_compare(first->row->excerpt, second->row->excerpt);
}

static int by_line(const void *a, const void *b)
{
    const struct outcome *first = a, *second = b;
    return (first->row->line > second->row->line) - (first->row->line < second->row->line);
}

static bool locate_row(struct evaluation_run *run, const struct manifest_row *row, struct error *err)
{
    if (!manifest_row_is_slice(row))
        return recording_run(&run->job, row->excerpt.path, err);
    struct sound sound;
    return excerpts_read(run->excerpts, row->excerpt, &sound, err) &&
           recording_run_sound(&run->job, row->excerpt.path, sound, err);
}

/* The source goes to the nearest of the labels that have none yet, and to any repeat of that label. */
static void assign(const struct sound_source *source, const char *cue, struct outcome *labels, size_t count)
{
    double nearest_deg = NAN, least_deg = INFINITY;
    for (const struct outcome *label = labels; label < labels + count; label++) {
        const double off_deg = fabs(angle_turn(label->row->azimuth_deg, source->azimuth_deg));
        if (!label->cue && off_deg < least_deg) {
            nearest_deg = label->row->azimuth_deg;
            least_deg = off_deg;
        }
    }
    for (struct outcome *label = labels; label < labels + count; label++)
        if (label->row->azimuth_deg == nearest_deg) {
            label->status = ESTIMATE_OK;
            label->cue = cue;
            label->found_deg = source->azimuth_deg;
            label->sigma_deg = source->sigma_deg;
            label->distance_m = source->distance_m;
            label->error_deg = angle_turn(nearest_deg, source->azimuth_deg);
        }
}

static void judge_sound(struct evaluation_run *run, struct outcome *labels, size_t count)
{
    struct error cause;
    const bool read = locate_row(run, labels->row, &cause);
    const struct estimate estimate = read ? run->job.last : estimate_blank(ESTIMATE_ERROR, 0);
    const char *message = read ? estimate.message : cause.message;
    message = *message ? pool_copy_text(run->pool, message) : NULL;
    const enum estimate_status status = estimate.status == ESTIMATE_OK ? ESTIMATE_UNKNOWN : estimate.status;
    for (struct outcome *label = labels; label < labels + count; label++)
        *label = (struct outcome){label->row, status, NULL, NAN, NAN, NAN, NAN, estimate.fit, message};
    for (size_t i = 0; i < estimate.source_count; i++)
        assign(&estimate.sources[i], estimate.cue, labels, count);
}

static void judge_all(struct evaluation_run *run, const struct outcomes *outcomes, const struct progress *progress)
{
    struct outcome *items = outcomes->items;
    qsort(items, outcomes->count, sizeof *items, by_sound);
    for (size_t first = 0, end = 0; first < outcomes->count; first = end) {
        while (end < outcomes->count && by_sound(&items[first], &items[end]) == 0)
            end++;
        judge_sound(run, items + first, end - first);
        progress_report(progress, "Locating the sounds", end, outcomes->count);
    }
    qsort(items, outcomes->count, sizeof *items, by_line);
}

bool outcomes_find(struct pool *pool, const struct model *model, const struct manifest *manifest, uint64_t channels,
                   const struct progress *progress, struct outcomes *outcomes, struct error *err)
{
    *outcomes = (struct outcomes){.items = POOL_NEW(pool, struct outcome, manifest->count)};
    if (!pool_ok(pool, err))
        return false;
    for (const struct manifest_row *row = manifest->rows; row < manifest->rows + manifest->count; row++)
        if (!isnan(row->azimuth_deg))
            outcomes->items[outcomes->count++].row = row;
    if (!outcomes->count)
        return error_set(err, "%s gives no sound an azimuth, so there is nothing to compare with", manifest->name);
    struct evaluation_run run = {pool, recording_job_for_answers(model, channels, err), NULL};
    run.excerpts = run.job.engine ? excerpts_create(LIMIT_TAKE_SECONDS, err) : NULL;
    const bool ready = run.excerpts != NULL;
    if (ready)
        judge_all(&run, outcomes, progress);
    excerpts_destroy(run.excerpts);
    engine_destroy(run.job.engine);
    return ready && pool_ok(pool, err);
}

const char *outcome_name(const struct outcome *outcome, char room[OUTCOME_NAME_BYTES])
{
    const struct manifest_row *row = outcome->row;
    if (!manifest_row_is_slice(row))
        return row->file;
    snprintf(room, OUTCOME_NAME_BYTES, "%.280s at %.10g s", row->file, row->excerpt.start_s);
    return room;
}
