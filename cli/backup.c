#include "cli/commands.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"
#include "db/upkeep.h"

#include <stdio.h>

static const struct option_spec replace_option = {"replace", OPTION_FLAG, .help = "Replace COPY if it exists"};

static bool back_up(struct store *store, const struct call *call, struct error *err)
{
    if (!backup_write(store, call->operands[0], call_flag(call, &replace_option), err))
        return false;
    printf("Checked %s and copied it to %s.\n", store_path(store), call->operands[0]);
    return true;
}

static enum status run(const struct call *call)
{
    return store_command_run(call, STORE_READ, back_up);
}

const struct command backup_command = {
    .name = "backup",
    .operands = "COPY",
    .summary = "Check the store and copy it, also while it is in use",
    .details = "The copy is a store like any other. To restore it, back it up to the store's name with --replace.",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, &replace_option, NULL},
    .run = run,
};
