#include "acquire/export.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"
#include "locate/models.h"

#include <stdio.h>

static const struct option_spec map_option = {
    "map", OPTION_TEXT, "MAP.csv",
    .help = "Write the model's diffusion map, a row for each cloud; - is standard output"};

static bool write_folder(struct store *store, const struct call *call, struct error *err)
{
    size_t count;
    if (!export_takes(store, call->operands[0], &console_progress, &count, err))
        return false;
    printf("Wrote %zu take%s and " EXPORT_MANIFEST " to %s.\n", count, plural(count), call->operands[0]);
    return true;
}

static bool write_map(struct store *store, const char *path, struct error *err)
{
    struct model *model = current_model_load(store, err);
    const bool written = model && export_map(&model->calibration, path, err);
    model_destroy(model);
    return written;
}

static bool write_all(struct store *store, const struct call *call, struct error *err)
{
    const char *map_path = call_text(call, &map_option);
    return (!map_path || write_map(store, map_path, err)) && (!call->operand_count || write_folder(store, call, err));
}

static enum status run(const struct call *call)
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
    .run = run,
};
