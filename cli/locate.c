#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "core/text.h"
#include "locate/recording.h"
#include "locate/voice_files.h"

#include <math.h>
#include <stdint.h>

static const struct option_spec every_option = {"every",
                                                OPTION_NUMBER,
                                                "SECONDS",
                                                "Follow the sources: a line for each SECONDS of sound",
                                                .lowest = RECORDING_LEAST_EVERY_S,
                                                .highest = RECORDING_MOST_EVERY_S};
static const struct option_spec coordinates_option = {
    "coordinates", OPTION_FLAG, .help = "Add the sound's place in the diffusion map that 'pinna export --map' writes"};

static const struct option_spec yaw_option = {"yaw", OPTION_TEXT, "FILE.csv",
                                              .help = "A table of time_s and yaw_deg: how the microphone turned, "
                                                      "counter-clockwise. Azimuths are then in the fixed frame"};

struct printer {
    const char *path;
    struct frame frame;
    bool with_coordinates;
    const char *message; /* of an error */
    bool broken;         /* the output is */
};

/* A file's name need not be UTF-8, but JSON must. */
static bool add_text(cJSON *line, const char *name, const char *text)
{
    cJSON *member = cJSON_AddStringToObject(line, name, text);
    if (member && !text_is_printable(text))
        for (char *byte = member->valuestring; *byte; byte++)
            *byte = (unsigned char)*byte < 0x80 ? *byte : '?';
    return member;
}

static bool print_line(void *context, double time_s, const struct estimate *estimate, struct error *err)
{
    struct printer *printer = context;
    cJSON *line = cJSON_CreateObject();
    if (!add_text(line, "file", printer->path) || !recording_add_to_json(time_s, estimate, printer->frame, line) ||
        (printer->with_coordinates && !estimate_add_coordinates(estimate, line)) ||
        !(!printer->message || add_text(line, "message", printer->message))) {
        cJSON_Delete(line);
        line = NULL;
    }
    printer->broken = !console_print_json(line, err);
    return !printer->broken;
}

/* What locate and separate share. */
struct locating {
    struct model *model;
    struct engine_config config;
    struct recording_job job;
    struct printer printer;
};

/* Leaves the job to be opened. End the locating even if this fails. */
static enum status begin(const struct call *call, double every_s, struct locating *locating)
{
    struct error err;
    struct engine_config *config = &locating->config;
    const char *yaw_path = call_text(call, &yaw_option);
    if (!call_names_model(call, &err) || !call_engine_settings(call, &config->settings, &err))
        return console_wrong_call(&err);
    config->settings.turns = yaw_path;
    locating->printer.frame = config->settings.frame;
    locating->job =
        (struct recording_job){NULL, call_channels(call), every_s, .visit = print_line, .context = &locating->printer};
    const bool ready = (config->model = locating->model = call_model(call, &err)) &&
                       (!yaw_path || recording_read_yaw(&locating->job, yaw_path, &err));
    return ready ? STATUS_OK : console_fail(&err);
}

static enum status end(struct locating *locating, enum status status)
{
    recording_job_close(&locating->job);
    model_destroy(locating->model);
    return status;
}

static enum status locate(const struct call *call)
{
    struct locating locating = {.printer.with_coordinates = call_flag(call, &coordinates_option)};
    struct printer *printer = &locating.printer;
    struct error err;
    enum status status = begin(call, call_number(call, &every_option), &locating);
    if (status == STATUS_OK && !recording_job_open(&locating.job, locating.config, &err))
        status = console_fail(&err);
    for (size_t i = 0; locating.job.engine && i < call->operand_count && !printer->broken; i++) {
        struct error cause;
        printer->path = call->operands[i];
        printer->message = NULL;
        if (recording_run(&locating.job, printer->path, &cause))
            continue;
        status = console_fail(&cause);
        printer->message = cause.message;
        struct estimate estimate = estimate_blank(ESTIMATE_ERROR, locating.model->id);
        estimate.is_tracked = !isnan(locating.job.every_s);
        if (!printer->broken)
            print_line(printer, NAN, &estimate, &err);
    }
    return end(&locating, status);
}

static enum status separate(const struct call *call)
{
    struct error err;
    struct locating locating = {.printer.path = call->operands[0]};
    const double every_s = call_number(call, &every_option);
    enum status status = begin(call, isnan(every_s) ? RECORDING_USUAL_EVERY_S : every_s, &locating);
    if (status == STATUS_OK &&
        !voice_files_write(&locating.job, locating.config, call->operands[0], call->operands[1], &err))
        status = console_fail(&err);
    return end(&locating, status);
}

const struct command locate_command = {
    .name = "locate",
    .operands = "SOUND...",
    .summary = "Find the azimuth of each recording",
    .details =
        "Prints one line of JSON for each SOUND, in order; - is standard input. A file that cannot be read gets a line "
        "with the status \"error\", and the exit status is then 1.",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options = (const struct option_spec *const[]){MODEL_OPTIONS, &every_option, &channel_option, ENGINE_OPTIONS,
                                                   &yaw_option, &coordinates_option, NULL},
    .run = locate,
};

const struct command separate_command = {
    .name = "separate",
    .operands = "SOUND FOLDER",
    .summary = "Write each source's sound to a file of its own",
    .details =
        "Prints a line of JSON for each tenth of a second, as 'pinna locate --every' does. FOLDER gets ID.wav for "
        "each source, and talker.wav for whoever has the floor: mono, at 16 kHz, and as long as SOUND.",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = (const struct option_spec *const[]){MODEL_OPTIONS, &every_option, &channel_option, ENGINE_OPTIONS,
                                                   &yaw_option, NULL},
    .run = separate,
};
