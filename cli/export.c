#include "acquire/export.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"

#include <stdio.h>

static bool write_folder(struct store *store, const struct call *call, struct error *err)
{
    size_t count;
    if (!export_takes(store, call->operands[0], &console_progress, &count, err))
        return false;
    printf("Wrote %zu take%s and " EXPORT_MANIFEST " to %s.\n", count, plural(count), call->operands[0]);
    return true;
}

static enum status run(const struct call *call)
{
    return store_command_run(call, STORE_READ, write_folder);
}

const struct command export_command = {
    .name = "export",
    .operands = "FOLDER",
    .summary = "Write all takes as WAV files, with a manifest that import reads",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, NULL},
    .run = run,
};
