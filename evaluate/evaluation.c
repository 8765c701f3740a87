#include "evaluate/evaluation.h"

#include "core/angle.h"
#include "core/quantile.h"
#include "locate/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double USUAL_TOLERANCE_DEG = 5;

struct evaluation_run {
    struct pool *pool;
    pinna_locator *locator;
    struct file_excerpts excerpts;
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
        return recording_run(run->locator, row->excerpt.path, (struct result_reader){0}, err);
    struct sound sound;
    return excerpts_read(&run->excerpts, row->excerpt, &sound, err) &&
           recording_run_sound(run->locator, row->excerpt.path, sound, (struct result_reader){0}, err);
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
    const struct estimate estimate = read ? *locator_estimate(run->locator) : estimate_blank(ESTIMATE_ERROR, 0);
    const char *message = read ? estimate.message : cause.message;
    message = *message ? pool_copy_text(run->pool, message) : NULL;
    const enum estimate_status status = estimate.status == ESTIMATE_OK ? ESTIMATE_UNKNOWN : estimate.status;
    for (struct outcome *label = labels; label < labels + count; label++)
        *label = (struct outcome){label->row, status, NULL, NAN, NAN, NAN, NAN, estimate.fit, message};
    for (size_t i = 0; i < estimate.source_count; i++)
        assign(&estimate.sources[i], estimate.cue, labels, count);
}

static void judge_all(struct evaluation_run *run, struct outcome *outcomes, size_t count,
                      const struct progress *progress)
{
    qsort(outcomes, count, sizeof *outcomes, by_sound);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_sound(&outcomes[first], &outcomes[end]) == 0)
            end++;
        judge_sound(run, outcomes + first, end - first);
        progress_report(progress, "Locating the sounds", end, count);
    }
    qsort(outcomes, count, sizeof *outcomes, by_line);
}

const char *outcome_name(const struct outcome *outcome, char room[OUTCOME_NAME_BYTES])
{
    const struct manifest_row *row = outcome->row;
    if (!manifest_row_is_slice(row))
        return row->file;
    snprintf(room, OUTCOME_NAME_BYTES, "%.280s at %.10g s", row->file, row->excerpt.start_s);
    return room;
}

enum measure { MEASURE_ERROR_SIZE, MEASURE_ERROR, MEASURE_SIGMA, MEASURE_DISTANCE_ERROR, MEASURE_FIT };

/* The outcomes of one cue, or all, and room for a number from each. */
struct selection {
    const struct evaluation *evaluation;
    const char *cue;
    double *values;
};

static bool is_selected(struct selection selection, const struct outcome *outcome)
{
    return !selection.cue || (outcome->cue && strcmp(outcome->cue, selection.cue) == 0);
}

/* Of the values that are known; between two of them it interpolates, as NumPy and spreadsheets do. */
static double quantile_of(struct selection selection, enum measure measure, double share)
{
    size_t count = 0;
    for (size_t i = 0; i < selection.evaluation->count; i++) {
        const struct outcome *outcome = &selection.evaluation->outcomes[i];
        const double label_m = outcome->row->distance_m > 0 ? outcome->row->distance_m : NAN;
        const double measures[] = {fabs(outcome->error_deg), outcome->error_deg, outcome->sigma_deg,
                                   fabs(outcome->distance_m - label_m), outcome->fit};
        if (is_selected(selection, outcome) && !isnan(measures[measure]))
            selection.values[count++] = measures[measure];
    }
    if (isnan(quantile(selection.values, count, share))) /* which sorts them */
        return NAN;
    const double place = share * (double)(count - 1), below = selection.values[(size_t)place];
    return below + (place - floor(place)) * (selection.values[(size_t)ceil(place)] - below);
}

static struct score score_of(struct selection selection)
{
    const struct evaluation *evaluation = selection.evaluation;
    struct score score = {selection.cue,
                          .median_deg = quantile_of(selection, MEASURE_ERROR_SIZE, 0.5),
                          .p90_deg = quantile_of(selection, MEASURE_ERROR_SIZE, 0.9),
                          .bias_deg = quantile_of(selection, MEASURE_ERROR, 0.5),
                          .sigma_deg = quantile_of(selection, MEASURE_SIGMA, 0.5),
                          .distance_error_m = quantile_of(selection, MEASURE_DISTANCE_ERROR, 0.5)};
    size_t covered = 0;
    for (const struct outcome *outcome = evaluation->outcomes; outcome < evaluation->outcomes + evaluation->count;
         outcome++)
        if (outcome->cue && is_selected(selection, outcome)) {
            score.answered++;
            score.wrong += fabs(outcome->error_deg) > evaluation->tolerance_deg;
            covered += fabs(outcome->error_deg) <= 2 * outcome->sigma_deg;
        }
    score.within_2_sigma = score.answered ? (double)covered / (double)score.answered : NAN;
    return score;
}

static void rank_among_worst(struct evaluation *evaluation, const struct outcome *outcome)
{
    for (size_t rank = 0; rank < evaluation->worst_count; rank++)
        if (fabs(outcome->error_deg) > fabs(evaluation->worst[rank]->error_deg)) {
            const struct outcome *displaced = evaluation->worst[rank];
            evaluation->worst[rank] = outcome;
            outcome = displaced;
        }
    if (evaluation->worst_count < EVALUATION_MOST_WORST)
        evaluation->worst[evaluation->worst_count++] = outcome;
}

static void score_all(const struct model *model, struct evaluation *evaluation, double *values)
{
    const struct selection all = {evaluation, NULL, values};
    evaluation->fit = quantile_of(all, MEASURE_FIT, 0.5);
    evaluation->all = score_of(all);
    for (size_t i = 0; i < model->cue_count; i++) {
        const struct score score = score_of((struct selection){evaluation, model->cues[i].name, values});
        if (score.answered)
            evaluation->cues[evaluation->cue_count++] = score;
    }
    for (const struct outcome *outcome = evaluation->outcomes; outcome < evaluation->outcomes + evaluation->count;
         outcome++) {
        evaluation->statuses[outcome->status]++;
        if (outcome->cue)
            rank_among_worst(evaluation, outcome);
    }
}

bool evaluation_make(const struct model *model, struct manifest *manifest, uint64_t channels, double tolerance_deg,
                     const struct progress *progress, struct evaluation *evaluation, struct error *err)
{
    struct pool *pool = &manifest->pool;
    if (isnan(tolerance_deg))
        tolerance_deg = fmax(USUAL_TOLERANCE_DEG, model->calibration.header->step_deg);
    *evaluation =
        (struct evaluation){POOL_NEW(pool, struct outcome, manifest->count), .model_id = model->id, tolerance_deg};
    double *values = POOL_NEW(pool, double, manifest->count);
    if (!pool_ok(pool, err))
        return false;
    for (const struct manifest_row *row = manifest->rows; row < manifest->rows + manifest->count; row++)
        if (!isnan(row->azimuth_deg))
            evaluation->outcomes[evaluation->count++].row = row;
    if (!evaluation->count)
        return error_set(err, "%s gives no sound an azimuth, so there is nothing to compare with", manifest->name);
    struct evaluation_run run = {pool, locator_for_answers(model, channels, err), {.most_seconds = LIMIT_TAKE_SECONDS}};
    const bool ready = run.locator != NULL;
    if (ready) {
        judge_all(&run, evaluation->outcomes, evaluation->count, progress);
        score_all(model, evaluation, values);
    }
    excerpts_close(&run.excerpts);
    pinna_locator_destroy(run.locator);
    return ready && pool_ok(pool, err);
}

/* To a thousandth. Adding zero turns -0 into 0. */
static bool add_number(cJSON *object, const char *name, double value)
{
    return isnan(value) ? cJSON_AddNullToObject(object, name)
                        : cJSON_AddNumberToObject(object, name, round(1e3 * value) / 1e3 + 0.0);
}

static bool add_text(cJSON *object, const char *name, const char *text)
{
    return text ? cJSON_AddStringToObject(object, name, text) : cJSON_AddNullToObject(object, name);
}

static bool add_score(cJSON *object, const struct score *score)
{
    return add_number(object, "answered", (double)score->answered) &&
           add_number(object, "wrong", (double)score->wrong) && add_number(object, "median_deg", score->median_deg) &&
           add_number(object, "p90_deg", score->p90_deg) && add_number(object, "bias_deg", score->bias_deg) &&
           add_number(object, "sigma_deg", score->sigma_deg) &&
           add_number(object, "within_2_sigma", score->within_2_sigma) &&
           add_number(object, "distance_error_m", score->distance_error_m);
}

static bool add_outcome(cJSON *list, const struct outcome *outcome)
{
    const struct manifest_row *row = outcome->row;
    cJSON *item = cJSON_CreateObject();
    return cJSON_AddItemToArray(list, item) && add_text(item, "file", row->file) &&
           add_number(item, "start_s", manifest_row_is_slice(row) ? row->excerpt.start_s : NAN) &&
           add_number(item, "label_deg", row->azimuth_deg) &&
           add_text(item, "status", estimate_status_name(outcome->status)) &&
           add_number(item, "azimuth_deg", outcome->found_deg) && add_number(item, "error_deg", outcome->error_deg) &&
           add_number(item, "sigma_deg", outcome->sigma_deg) && add_text(item, "cue", outcome->cue);
}

static bool add_lists(cJSON *object, const struct evaluation *evaluation)
{
    cJSON *cues = cJSON_AddArrayToObject(object, "cues"), *worst = cJSON_AddArrayToObject(object, "worst"),
          *files = cJSON_AddArrayToObject(object, "files");
    bool added = cues && worst && files;
    for (const struct score *score = evaluation->cues; added && score < evaluation->cues + evaluation->cue_count;
         score++) {
        cJSON *item = cJSON_CreateObject();
        added = cJSON_AddItemToArray(cues, item) && add_text(item, "cue", score->cue) && add_score(item, score);
    }
    for (size_t i = 0; added && i < evaluation->worst_count; i++)
        added = add_outcome(worst, evaluation->worst[i]);
    for (size_t i = 0; added && i < evaluation->count; i++)
        added = add_outcome(files, &evaluation->outcomes[i]);
    return added;
}

cJSON *evaluation_to_json(const struct evaluation *evaluation)
{
    cJSON *object = cJSON_CreateObject();
    bool added = add_number(object, "model", (double)evaluation->model_id) &&
                 add_number(object, "sounds", (double)evaluation->count) && add_score(object, &evaluation->all);
    cJSON *unanswered = cJSON_AddObjectToObject(object, "unanswered");
    for (enum estimate_status status = ESTIMATE_SILENT; added && status <= ESTIMATE_ERROR; status++)
        added = add_number(unanswered, estimate_status_name(status), (double)evaluation->statuses[status]);
    if (added && add_number(object, "fit", evaluation->fit) &&
        add_number(object, "tolerance_deg", evaluation->tolerance_deg) && add_lists(object, evaluation))
        return object;
    cJSON_Delete(object);
    return NULL;
}
