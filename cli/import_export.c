/* The commands import and export. */
#include "acquire/export.h"
#include "acquire/import.h"
#include "acquire/sofa.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"
#include "locate/models.h"

#include <stdio.h>
#include <string.h>

static const struct option_spec responses_option = {
    "responses", OPTION_FLAG,
    .help = "The files are impulse responses or recorded sine sweeps (default: as they sound; --no-responses stores "
            "them as they are)"};

static bool read_sofa(const char *path, struct manifest *manifest, struct error *err)
{
    struct sofa_ring ring;
    if (!sofa_read(path, manifest, &ring, err))
        return false;
    printf("Taking the ring at an elevation of %g degrees and a distance of %g m: %zu of %zu measurements.\n"
           "As in SOFA, an azimuth of 0 is ahead and 90 is to the left.\n",
           ring.elevation_deg, ring.distance_m, manifest->count, ring.measurements);
    return true;
}

static bool read_table(const char *path, struct manifest *manifest, struct error *err)
{
    if (!manifest_read(path, manifest, err) || !manifest_form_clouds(manifest, LIMIT_CLOUDS, err))
        return false;
    if (*manifest->ignored_columns)
        console_say("Columns that pinna does not read: %s", manifest->ignored_columns);
    const struct manifest_row *lone = manifest_lone_row(manifest);
    if (lone)
        console_say("%s, line %zu: no other row is in cloud '%s'. Is it mistyped?", manifest->name, lone->line,
                    lone->cloud);
    return true;
}

static void print_channels(const struct import_result *result)
{
    char text[CHANNEL_TEXT_BYTES];
    if (result->odd_row) {
        printf("Kept only the first live channel of each file, because %s on line %zu has another number of channels "
               "than the first.\n",
               result->odd_row->file, result->odd_row->line);
        return;
    }
    if (result->layout.offered == 1)
        return;
    printf("Kept %s, counted from 0.", channel_layout_text(result->layout, text));
    if (result->dead)
        printf(" Silent: %s.", channel_list_text(result->dead, text));
    if (result->copies)
        printf(" The same as another: %s.", channel_list_text(result->copies, text));
    putchar('\n');
}

static void print_result(const struct manifest *manifest, const struct import_result *result)
{
    if (result->excitation != EXCITATION_OTHER)
        printf("The takes are white noise passed through the %s.\n",
               result->excitation == EXCITATION_IMPULSE ? "impulse responses" : "recorded sine sweeps");
    print_channels(result);
    printf("Added %zu take%s", result->added, plural(result->added));
    if (result->added && manifest->rows[0].part == manifest->rows[manifest->count - 1].part)
        printf(" to sweep %lld", (long long)result->sweep_id);
    if (result->known)
        printf("; the store had %zu already", result->known);
    puts(".");
    store_command_print_training(&result->training);
}

static enum status run_import(const struct call *call)
{
    const char *path = call->operands[0];
    const bool sofa = sofa_is_named(path);
    const struct import_config config = {.channels = call_channels(call),
                                         .responses = sofa || call_flag(call, &responses_option) ? RESPONSES_YES
                                                      : call_text(call, &responses_option)       ? RESPONSES_NO
                                                                                           : RESPONSES_IF_THEY_SOUND_SO,
                                         .progress = &console_progress};
    struct error err;
    struct manifest manifest;
    struct import_result result;
    const bool imported = (sofa ? read_sofa : read_table)(path, &manifest, &err) &&
                          import_takes(call_text(call, &db_option), &manifest, &config, &result, &err);
    if (imported)
        print_result(&manifest, &result);
    manifest_release(&manifest);
    return imported ? STATUS_OK : console_fail(&err);
}

const struct command import_command = {
    .name = "import",
    .operands = "MANIFEST.csv\nSET.sofa",
    .summary = "Add the recordings or impulse responses that you have to a store",
    .details =
        "The manifest has the columns file, azimuth_deg and cloud, and may have distance_m, elevation_deg, start_s and "
        "end_s. Paths are relative to it. Takes with the same cloud were made at one place; without that column, takes "
        "with the same labels form a cloud. From a SOFA file pinna takes the ring nearest to the horizon. An import is "
        "all or nothing, adds no sound twice, and makes the store if need be.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, &channel_option, &responses_option, NULL},
    .run = run_import,
};

static const struct option_spec map_option = {
    "map", OPTION_TEXT, "MAP.csv",
    .help = "Write the model's diffusion map, a row for each cloud; - is standard output"};

static bool write_folder(struct store *store, const struct call *call, struct error *err)
{
    size_t count;
    if (!export_takes(store, call->operands[0], &console_progress, &count, err))
        return false;
    const char *map_path = call_text(call, &map_option);
    fprintf(map_path && strcmp(map_path, "-") == 0 ? stderr : stdout,
            "Wrote %zu take%s and " EXPORT_MANIFEST " to %s.\n", count, plural(count), call->operands[0]);
    return true;
}

static bool write_map(struct store *store, const char *path, struct error *err)
{
    struct model *model = current_calibration_load(store, err);
    const bool written = model && export_map(&model->calibration, path, err);
    model_destroy(model);
    return written;
}

static bool write_all(struct store *store, const struct call *call, struct error *err)
{
    const char *map_path = call_text(call, &map_option);
    return (!map_path || write_map(store, map_path, err)) && (!call->operand_count || write_folder(store, call, err));
}

static enum status run_export(const struct call *call)
{
    if (call->operand_count || call_text(call, &map_option))
        return store_command_run(call, STORE_READ, write_all);
    struct error err;
    (void)error_set(&err, "export needs a FOLDER for the takes, or --map; see 'pinna export --help'");
    return console_wrong_call(&err);
}

const struct command export_command = {
    .name = "export",
    .operands = "[FOLDER]",
    .summary = "Write all takes as WAV files with a manifest, or the map as a table",
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, &map_option, NULL},
    .run = run_export,
};
