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
                                                .lowest = LOCATOR_LEAST_EVERY_S,
                                                .highest = LOCATOR_MOST_EVERY_S};
static const struct option_spec coordinates_option = {
    "coordinates", OPTION_FLAG, .help = "Add the sound's place in the diffusion map that 'pinna export --map' writes"};

static const struct option_spec yaw_option = {"yaw", OPTION_TEXT, "FILE.csv",
                                              .help = "A table of time_s and yaw_deg: how the microphone turned, "
                                                      "counter-clockwise. Azimuths are then in the fixed frame",
                                              .needs_section = true};

/* What locate and separate share. */
struct locating {
    struct model *model;
    pinna_locator *locator;
    const char *path;
    bool with_coordinates;
    bool broken; /* the output is */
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

/* Deletes the line. */
static bool print_if_complete(struct locating *locating, cJSON *line, bool complete, struct error *err)
{
    if (!complete)
        cJSON_Delete(line);
    locating->broken = !console_print_json(complete ? line : NULL, err);
    return !locating->broken;
}

static bool print_line(void *context, const pinna_line *line, struct error *err)
{
    (void)line;
    struct locating *locating = context;
    cJSON *json = cJSON_CreateObject();
    const bool complete =
        add_text(json, "file", locating->path) && locator_add_to_json(locating->locator, json) &&
        (!locating->with_coordinates || estimate_add_coordinates(locator_estimate(locating->locator), json));
    return print_if_complete(locating, json, complete, err);
}

static void print_error(struct locating *locating, bool is_tracked, const struct error *cause)
{
    struct estimate estimate = estimate_blank(ESTIMATE_ERROR, locating->model->id);
    estimate.is_tracked = is_tracked;
    cJSON *json = cJSON_CreateObject();
    const bool complete = add_text(json, "file", locating->path) &&
                          estimate_add_to_json(&estimate, (struct frame){0}, json) &&
                          (!locating->with_coordinates || estimate_add_coordinates(&estimate, json)) &&
                          add_text(json, "message", cause->message);
    print_if_complete(locating, json, complete, &(struct error){0});
}

/* End the locating even if this fails. */
static enum status begin(const struct call *call, struct locator_config config, struct locating *locating)
{
    struct error err;
    const char *yaw_path = call_text(call, &yaw_option);
    if (!call_names_model(call, &err) || !call_engine_settings(call, &config.settings, &err))
        return console_wrong_call(&err);
    config.settings.turns = yaw_path;
    config.channels = call_channels(call);
    const bool ready = (config.model = locating->model = call_model(call, &err)) &&
                       (locating->locator = locator_create(&config, &err)) &&
                       (!yaw_path || locator_read_yaw(locating->locator, yaw_path, &err));
    return ready ? STATUS_OK : console_fail(&err);
}

static enum status end(struct locating *locating, enum status status)
{
    pinna_locator_destroy(locating->locator);
    model_destroy(locating->model);
    return status;
}

static enum status locate(const struct call *call)
{
    struct error err;
    struct locating locating = {.with_coordinates = call_flag(call, &coordinates_option)};
    const struct locator_config config = {.every_s = call_number(call, &every_option)};
    enum status status = begin(call, config, &locating);
    if (status != STATUS_OK)
        return end(&locating, status);
    for (size_t i = 0; i < call->operand_count && !locating.broken; i++) {
        locating.path = call->operands[i];
        if (recording_run(locating.locator, locating.path, (struct result_reader){print_line, NULL, &locating}, &err))
            continue;
        status = console_fail(&err);
        if (!locating.broken)
            print_error(&locating, !isnan(config.every_s), &err);
    }
    return end(&locating, status);
}

static enum status separate(const struct call *call)
{
    struct error err;
    struct locating locating = {.path = call->operands[0]};
    const double every_s = call_number(call, &every_option);
    const struct locator_config config = {.every_s = isnan(every_s) ? LOCATOR_USUAL_EVERY_S : every_s, .voices = true};
    enum status status = begin(call, config, &locating);
    if (status == STATUS_OK && !voice_files_write(locating.locator, locating.path, call->operands[1],
                                                  (struct result_reader){print_line, NULL, &locating}, &err))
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
