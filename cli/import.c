#include "acquire/import.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"

static void print_result(const struct manifest *manifest, const struct import_result *result)
{
    if (*manifest->ignored_columns)
        console_say("Columns that pinna does not read: %s", manifest->ignored_columns);
    if (manifest->lone.line)
        console_say("%s, line %zu: no other row is in cloud '%s'. Is it mistyped?", manifest->name, manifest->lone.line,
                    manifest->lone.cloud);
    printf("Added %zu take%s", result->added, plural(result->added));
    if (result->added && manifest->rows[0].part == manifest->rows[manifest->count - 1].part)
        printf(" to sweep %lld", (long long)result->sweep_id);
    if (result->known)
        printf("; the store had %zu already", result->known);
    puts(".");
    store_command_print_training(&result->training);
}

static enum status run(const struct call *call)
{
    struct error err;
    struct manifest manifest;
    struct import_result result;
    const bool imported =
        manifest_read(call->operands[0], &manifest, &err) &&
        import_takes(call_text(call, &db_option), &manifest, call_channel(call), &console_progress, &result, &err);
    if (imported)
        print_result(&manifest, &result);
    manifest_release(&manifest);
    return imported ? STATUS_OK : console_fail(&err);
}

const struct command import_command = {
    .name = "import",
    .operands = "MANIFEST.csv",
    .summary = "Add the recordings that a manifest lists to a store",
    .details =
        "The manifest has the columns file, azimuth_deg and cloud. Paths are relative to it. Takes with the same "
        "cloud were made at one place; without that column, takes with the same azimuth form a cloud. An import "
        "is all or nothing, adds no sound twice, and makes the store if need be.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, &channel_option, NULL},
    .run = run,
};
