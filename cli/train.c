#include "cli/train.h"

#include "cli/blas.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"
#include "core/model/calibration.h"
#include "db/models.h"
#include "locate/models.h"
#include "report/verdict.h"
#include "train/train.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

enum { WEAKEST = 3, MOST_SUSPECTS_SHOWN = 12 };

static const struct option_spec start_array_option = {
    "array", OPTION_TEXT, "NAME|FILE.csv",
    .help =
        "Start from this microphone array's places, or from none (default: the one that 'pinna acquire' was given)"};

static void print_trial(const char *left_out, const struct trial_summary *trial)
{
    if (trial->answered)
        printf("  %-34s median %.2f, 90%% within %.2f degrees; %u of %u answered\n", left_out, trial->median_error_deg,
               trial->p90_error_deg, trial->answered, trial->asked);
    else if (trial->asked)
        printf("  %-34s none of %u answered\n", left_out, trial->asked);
}

static void print_weakest(const struct calibration *calibration)
{
    const struct calibration_cloud *weakest[WEAKEST];
    const size_t count = calibration_weakest_clouds(calibration, weakest, WEAKEST);
    fputs(count ? "Weakest angles:" : "", stdout);
    for (size_t i = 0; i < count; i++) {
        printf(" %.1f ", weakest[i]->azimuth_deg);
        if (isinf(calibration_cloud_error_deg(weakest[i])))
            fputs("(unanswered)", stdout);
        else
            printf("(off by %.2f)", calibration_cloud_error_deg(weakest[i]));
        fputs(i + 1 < count ? "," : "\n", stdout);
    }
}

static void print_cues(const struct model *model)
{
    for (size_t i = 0; i < model->cue_count; i++) {
        const struct model_cue *cue = &model->cues[i];
        printf("The %s cue is %s. %s\n", cue->name, cue->part.size ? "on" : "off", cue->note);
        if (cue->part.size) {
            const struct cue_trials *trials = &model->calibration.header->trials[i];
            if (trials->takes_left_out.median_error_deg != trials->clouds_left_out.median_error_deg)
                print_trial("a take left out", &trials->takes_left_out);
            print_trial("a cloud left out", &trials->clouds_left_out);
        }
    }
}

static void print_verdict(const struct verdict *verdict)
{
    printf("%s.\n", verdict->headline);
    for (size_t i = 0; i < verdict->count; i++)
        printf("  %s\n", verdict->advice[i]);
}

static void print_summary(const struct model *model, const struct training_set *set, const struct verdict *verdict)
{
    const struct calibration *calibration = &model->calibration;
    const struct calibration_header *header = calibration->header;
    const struct calibration_sizes sizes = header->sizes;
    printf("Model %" PRId64 ", from %zu takes in %zu clouds with %zu pivots: ", model->id, set->takes, set->clouds,
           set->pivots);
    if (header->closed)
        fputs("a full circle", stdout);
    else if (calibration_has_degrees(calibration))
        printf("an arc from %.1f to %.1f degrees", calibration->clouds[0].azimuth_deg,
               calibration->clouds[sizes.clouds - 1].azimuth_deg);
    else
        fputs("an arc", stdout);
    if (calibration_has_degrees(calibration))
        printf(header->circles ? " in steps of %.3g" : ", about %.3g degrees apart", header->step_deg);
    putchar('\n');
    print_cues(model);
    if (calibration_widest_sigma_deg(calibration) > 0)
        printf("On top of these errors, the clouds' own places are unsure by up to %.2g degrees.\n",
               calibration_widest_sigma_deg(calibration));
    print_weakest(calibration);
    print_verdict(verdict);
    for (size_t i = 0; i < MIN(sizes.suspects, MOST_SUSPECTS_SHOWN); i++)
        printf("Suspect: %s\n", calibration_text(calibration, calibration->suspects[i].sentence));
    if (sizes.suspects > MOST_SUSPECTS_SHOWN)
        printf("... and %u more suspects, which 'pinna report' lists\n", sizes.suspects - MOST_SUSPECTS_SHOWN);
}

static bool add_trial(cJSON *json, const char *name, const struct trial_summary *trial)
{
    cJSON *object = cJSON_AddObjectToObject(json, name);
    return cJSON_AddNumberToObject(object, "median_error_deg", trial->median_error_deg) &&
           cJSON_AddNumberToObject(object, "p90_error_deg", trial->p90_error_deg) &&
           cJSON_AddNumberToObject(object, "asked", trial->asked) &&
           cJSON_AddNumberToObject(object, "answered", trial->answered);
}

static cJSON *add_item(cJSON *list)
{
    cJSON *item = list ? cJSON_CreateObject() : NULL;
    return cJSON_AddItemToArray(list, item) ? item : NULL;
}

static bool add_cloud(cJSON *list, const struct calibration *calibration, const struct calibration_cloud *cloud)
{
    cJSON *item = add_item(list);
    return cJSON_AddStringToObject(item, "name", calibration_text(calibration, cloud->name)) &&
           cJSON_AddNumberToObject(item, "label_deg", cloud->label_deg) &&
           cJSON_AddNumberToObject(item, "azimuth_deg", cloud->azimuth_deg) &&
           cJSON_AddNumberToObject(item, "sigma_deg", cloud->sigma_deg) &&
           cJSON_AddNumberToObject(item, "take_error_deg", cloud->take_error_deg) &&
           cJSON_AddNumberToObject(item, "cloud_error_deg", cloud->cloud_error_deg);
}

static bool add_suspect(cJSON *list, const struct calibration *calibration, const struct calibration_suspect *suspect)
{
    cJSON *item = add_item(list);
    return cJSON_AddStringToObject(item, "kind", calibration_suspect_kind_name(suspect->kind)) &&
           cJSON_AddNumberToObject(item, "id", (double)suspect->id) &&
           cJSON_AddStringToObject(item, "message", calibration_text(calibration, suspect->sentence));
}

static bool add_trials(cJSON *json, const struct cue_trials *trials)
{
    return add_trial(json, "takes_left_out", &trials->takes_left_out) &&
           add_trial(json, "clouds_left_out", &trials->clouds_left_out);
}

static bool add_cues(cJSON *json, const struct model *model)
{
    cJSON *cues = cJSON_AddArrayToObject(json, "cues");
    bool built = true;
    for (size_t i = 0; built && i < model->cue_count; i++) {
        cJSON *item = add_item(cues);
        built = cJSON_AddStringToObject(item, "name", model->cues[i].name) &&
                cJSON_AddBoolToObject(item, "on", model->cues[i].part.size > 0) &&
                cJSON_AddStringToObject(item, "note", model->cues[i].note) &&
                add_trials(item, &model->calibration.header->trials[i]);
    }
    return built;
}

static bool add_verdict(cJSON *json, const struct model *model, const struct verdict *verdict)
{
    static const char *const words[] = {[TONE_GOOD] = "good", [TONE_DOUBTFUL] = "usable", [TONE_BAD] = "unreliable"};
    const struct calibration *calibration = &model->calibration;
    cJSON *gaps = cJSON_AddArrayToObject(json, "not_covered");
    bool built = gaps && cJSON_AddStringToObject(json, "verdict", words[verdict->tone]);
    for (size_t i = 0; built && calibration_has_degrees(calibration) && i < calibration->header->sizes.clouds; i++)
        if (coverage_gap_kind(calibration, i) != GAP_USUAL) {
            cJSON *item = add_item(gaps);
            built = cJSON_AddNumberToObject(item, "from_deg", coverage_missing(calibration, i).from_deg) &&
                    cJSON_AddNumberToObject(item, "to_deg", coverage_missing(calibration, i).to_deg);
        }
    return built;
}

static cJSON *summary_json(const struct model *model, const struct training_set *set, const struct verdict *verdict)
{
    const struct calibration *calibration = &model->calibration;
    const struct calibration_header *header = calibration->header;
    cJSON *json = cJSON_CreateObject();
    bool built =
        cJSON_AddNumberToObject(json, "model", (double)model->id) &&
        cJSON_AddNumberToObject(json, "takes", (double)set->takes) &&
        cJSON_AddBoolToObject(json, "full_circle", (cJSON_bool)header->closed) &&
        cJSON_AddNumberToObject(json, "step_deg", calibration_has_degrees(calibration) ? header->step_deg : NAN) &&
        cJSON_AddNumberToObject(json, "labelled_links", header->labelled_links) &&
        add_trials(json, calibration_trials(calibration)) && add_cues(json, model) && add_verdict(json, model, verdict);
    cJSON *suspects = cJSON_AddArrayToObject(json, "suspects"), *clouds = cJSON_AddArrayToObject(json, "clouds");
    for (size_t i = 0; built && i < header->sizes.suspects; i++)
        built = add_suspect(suspects, calibration, &calibration->suspects[i]);
    for (size_t i = 0; built && i < header->sizes.clouds; i++)
        built = add_cloud(clouds, calibration, &calibration->clouds[i]);
    if (built && suspects)
        return json;
    cJSON_Delete(json);
    return NULL;
}

enum status train_store(const char *db_path, const struct model *array, bool json)
{
    blas_use_all_cores();
    struct error err;
    struct training_set set;
    struct store *store = store_open(db_path, STORE_WRITE, &err);
    struct model *model = store ? train(store, array, &console_progress, &set, &err) : NULL;
    struct model_origin origin;
    const bool trained = model && model_origin_read(store, model, &origin, &err);
    store_close(store);
    if (!trained) {
        model_destroy(model);
        return console_fail(&err);
    }
    struct verdict verdict;
    verdict_reach(model, origin.sweeps_to_join, &verdict);
    if (set.sweeps_left_out)
        console_say(
            "Trained on sweep %s alone; 'pinna list sweeps' shows the others, and 'pinna use sweeps' adds them.",
            set.sweeps);
    const bool printed = !json || console_print_json(summary_json(model, &set, &verdict), &err);
    if (!json)
        print_summary(model, &set, &verdict);
    model_destroy(model);
    return printed ? STATUS_OK : console_fail(&err);
}

static bool recall_array(const char *db_path, char name[PATH_MAX], struct error *err)
{
    struct store *store = store_open(db_path, STORE_WRITE, err);
    const bool read = store && sweeps_training_array(store, name, err);
    store_close(store);
    if (read && *name)
        console_say("Starting from the sweep's array, %s; --array names another, or none.", name);
    return read;
}

static enum status run(const struct call *call)
{
    struct error err;
    char recalled[PATH_MAX];
    const char *db_path = call_text(call, &db_option), *name = call_text(call, &start_array_option);
    if (!name && !recall_array(db_path, recalled, &err))
        return console_fail(&err);
    name = name ? name : recalled;
    struct model *array = NULL;
    if (*name && strcasecmp(name, "none") != 0 && !(array = array_model_read(name, &err)))
        return console_fail(&err);
    const enum status status = train_store(db_path, array, call_flag(call, &json_option));
    model_destroy(array);
    return status;
}

const struct command train_command = {
    .name = "train",
    .summary = "Make a model from the store's takes",
    .details = "The new model becomes the current one, and a running 'pinna serve' takes it up. If training fails, the "
               "current model stays; 'pinna use' goes back to an earlier one.",
    .options = (const struct option_spec *const[]){&db_option, &start_array_option, &json_option, NULL},
    .run = run,
};
