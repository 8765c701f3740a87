#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "core/text.h"
#include "locate/current_model.h"
#include "locate/recording.h"

#include <math.h>
#include <stdint.h>

static const struct option_spec every_option = {"every",        OPTION_NUMBER,
                                                "SECONDS",      "Follow the sources: a line for each SECONDS of sound",
                                                .lowest = 0.02, .highest = 3600};
static const struct option_spec coordinates_option = {
    "coordinates", OPTION_FLAG, .help = "Add the sound's place in the diffusion map that 'pinna export --map' writes"};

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
    if (!add_text(line, "file", printer->path) ||
        !(isnan(time_s) || cJSON_AddNumberToObject(line, "time_s", round(1e3 * time_s) / 1e3)) ||
        !estimate_add_to_json(estimate, printer->frame, line) ||
        (printer->with_coordinates && !estimate_add_coordinates(estimate, line)) ||
        !(!printer->message || add_text(line, "message", printer->message))) {
        cJSON_Delete(line);
        line = NULL;
    }
    printer->broken = !console_print_json(line, err);
    return !printer->broken;
}

static bool locate_file(const struct call *call, struct recordings *recordings, struct printer *printer,
                        struct error *err)
{
    const double every_s = call_number(call, &every_option);
    if (!isnan(every_s))
        return recordings_track(recordings, printer->path, every_s, print_line, printer, err);
    struct estimate estimate;
    return recordings_locate(recordings, printer->path, &estimate, err) && print_line(printer, NAN, &estimate, err);
}

static enum status locate_files(const struct call *call, const struct model *model, struct frame frame,
                                struct recordings *recordings)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < call->operand_count; i++) {
        struct printer printer = {call->operands[i], frame, .with_coordinates = call_flag(call, &coordinates_option)};
        struct error cause, err;
        if (locate_file(call, recordings, &printer, &cause))
            continue;
        status = console_fail(&cause);
        printer.message = cause.message;
        const struct estimate estimate = estimate_blank(ESTIMATE_ERROR, model->id);
        if (printer.broken || !print_line(&printer, NAN, &estimate, &err))
            break;
    }
    return status;
}

static enum status run(const struct call *call)
{
    struct error err;
    struct frame frame;
    if (!call_frame(call, &frame, &err))
        return console_wrong_call(&err);
    struct model *model = current_model_read(call_text(call, &db_option), &err);
    struct recordings *recordings = model ? recordings_create(model, call_channels(call), frame, &err) : NULL;
    const enum status status = recordings ? locate_files(call, model, frame, recordings) : console_fail(&err);
    recordings_destroy(recordings);
    model_destroy(model);
    return status;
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
    .options = (const struct option_spec *const[]){&db_option, &every_option, &channel_option, &offset_option,
                                                   &clockwise_option, &ignore_option, &coordinates_option, NULL},
    .run = run,
};
