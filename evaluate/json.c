#include "evaluate/evaluation.h"

#include <math.h>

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
    for (size_t i = 0; added && i < evaluation->outcomes.count; i++)
        added = add_outcome(files, &evaluation->outcomes.items[i]);
    return added;
}

cJSON *evaluation_to_json(const struct evaluation *evaluation)
{
    cJSON *object = cJSON_CreateObject();
    bool added = add_number(object, "model", (double)evaluation->model_id) &&
                 add_number(object, "sounds", (double)evaluation->outcomes.count) &&
                 add_score(object, &evaluation->all);
    cJSON *unanswered = cJSON_AddObjectToObject(object, "unanswered");
    for (enum estimate_status status = ESTIMATE_SILENT; added && status <= ESTIMATE_ERROR; status++)
        added = add_number(unanswered, estimate_status_name(status), (double)evaluation->statuses[status]);
    if (added && add_number(object, "fit", evaluation->fit) &&
        add_number(object, "tolerance_deg", evaluation->tolerance_deg) && add_lists(object, evaluation))
        return object;
    cJSON_Delete(object);
    return NULL;
}
