#include "acquire/manifest.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"
#include "core/limits.h"
#include "report/evaluation.h"
#include "report/page.h"

#include <string.h>

static const struct option_spec report_option = {"report", OPTION_TEXT, "OUT.html",
                                                 .help = "Also write a page with plots"};
static const struct option_spec tolerance_option = {
    "tolerance",
    OPTION_NUMBER,
    "DEGREES",
    "An answer that is further off counts as wrong (default: 5, or the calibration's step if that is more)",
    .lowest = 0.01,
    .highest = 180};

static void say_what_was_left_out(const struct manifest *manifest, const struct evaluation *evaluation)
{
    if (*manifest->ignored_columns)
        console_say("Columns that pinna does not read: %s", manifest->ignored_columns);
    const size_t unlabelled = manifest->count - evaluation->count;
    if (unlabelled)
        console_say("Left out %zu row%s without an azimuth.", unlabelled, plural(unlabelled));
    for (const struct outcome *outcome = evaluation->outcomes; outcome < evaluation->outcomes + evaluation->count;
         outcome++)
        if (outcome->status == ESTIMATE_ERROR) {
            struct error err;
            error_set(&err, "%s", outcome->message);
            manifest_blame(manifest, outcome->row, &err);
            console_fail(&err);
        }
}

static void print_summary(const struct evaluation *evaluation)
{
    const struct score *all = &evaluation->all;
    printf("Model %lld answered %zu of %zu sound%s", (long long)evaluation->model_id, all->answered, evaluation->count,
           plural(evaluation->count));
    for (enum estimate_status status = ESTIMATE_SILENT; status <= ESTIMATE_ERROR; status++)
        if (evaluation->statuses[status])
            printf("; %s: %zu", estimate_status_name(status), evaluation->statuses[status]);
    puts(".");
    if (all->answered)
        printf("The median error is %.2f degrees, the 90th percentile %.2f, and %.0f%% are within twice their sigma.\n"
               "Wrong by more than %.3g degrees: %zu.\n",
               all->median_deg, all->p90_deg, 100 * all->within_2_sigma, evaluation->tolerance_deg, all->wrong);
}

static bool print_result(const struct call *call, const struct evaluation *evaluation, struct error *err)
{
    cJSON *json = evaluation_to_json(evaluation);
    if (!json || call_flag(call, &json_option))
        return console_print_json(json, err);
    print_summary(evaluation);
    if (evaluation->all.answered) {
        puts("\nBy cue:");
        print_table(cJSON_GetObjectItem(json, "cues"));
        puts("\nThe worst answers:");
        print_table(cJSON_GetObjectItem(json, "worst"));
    }
    cJSON_Delete(json);
    return true;
}

static bool page_takes_output(const struct call *call)
{
    return call_text(call, &report_option) && strcmp(call_text(call, &report_option), "-") == 0;
}

static enum status evaluate(const struct call *call, const struct model *model, struct manifest *manifest)
{
    const char *report = call_text(call, &report_option);
    struct error err;
    struct evaluation evaluation;
    if ((report && !guard_output(report, &page_kind, &err)) ||
        !evaluation_make(model, manifest, call_channels(call), call_number(call, &tolerance_option), &console_progress,
                         &evaluation, &err))
        return console_fail(&err);
    say_what_was_left_out(manifest, &evaluation);
    if ((!page_takes_output(call) && !print_result(call, &evaluation, &err)) ||
        (report && !evaluation_report_write(&evaluation, manifest->name, report, &err)))
        return console_fail(&err);
    return evaluation.statuses[ESTIMATE_ERROR] ? STATUS_FAILED : STATUS_OK;
}

static bool check_call(const struct call *call, struct error *err)
{
    if (page_takes_output(call) && call_flag(call, &json_option) && call_rank(call, &json_option) == RANK_COMMAND_LINE)
        return error_set(err, "--json and --report - cannot both go to standard output");
    return call_names_model(call, err);
}

static enum status run(const struct call *call)
{
    struct error err;
    if (!check_call(call, &err))
        return console_wrong_call(&err);
    struct manifest manifest;
    const bool read =
        manifest_read(call->operands[0], &manifest, &err) && manifest_form_clouds(&manifest, LIMIT_TAKES, &err);
    struct model *model = read ? call_model(call, &err) : NULL;
    const enum status status = model ? evaluate(call, model, &manifest) : console_fail(&err);
    model_destroy(model);
    manifest_release(&manifest);
    return status;
}

const struct command evaluate_command = {
    .name = "evaluate",
    .operands = "MANIFEST.csv",
    .summary = "Score the model on recordings whose azimuths you know",
    .details = "The manifest is as for import, and its azimuths are counted as the calibration's were. Use recordings "
               "that the model was not trained on. A file that cannot be read counts as unanswered, and the exit "
               "status is then 1.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = (const struct option_spec *const[]){MODEL_OPTIONS, &json_option, &report_option, &tolerance_option,
                                                   &channel_option, NULL},
    .run = run,
};
