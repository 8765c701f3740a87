#include "cli/commands.h"
#include "cli/console.h"
#include "cli/print_table.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"

#include <stdio.h>

static bool gather(struct store *store, const struct call *call, cJSON *tables, struct error *err)
{
    if (!call->operand_count)
        return upkeep_list(store, STORED_SWEEP, tables, err) && upkeep_list(store, STORED_MODEL, tables, err);
    return upkeep_list(store, store_command_kind(call->operands[0]), tables, err);
}

static bool list(struct store *store, const struct call *call, struct error *err)
{
    cJSON *tables = cJSON_CreateObject();
    const bool gathered = store_begin_reading(store, err) && store_end(store, gather(store, call, tables, err), err);
    if (gathered && call_flag(call, &json_option))
        return console_print_json(tables, err);
    for (const cJSON *rows = gathered ? tables->child : NULL; rows; rows = rows->next) {
        print_table(rows);
        if (rows->next)
            putchar('\n');
    }
    cJSON_Delete(tables);
    return gathered;
}

static enum status run(const struct call *call)
{
    if (!call->operand_count || store_command_kind(call->operands[0]) != STORED_KINDS)
        return store_command_run(call, STORE_READ, list);
    struct error err;
    error_set(&err, "cannot list '%s'; say sweeps, clouds, takes, models or transients", call->operands[0]);
    return console_wrong_call(&err);
}

const struct command list_command = {
    .name = "list",
    .operands = "[sweeps|clouds|takes|models|transients]",
    .summary = "Show what the store holds",
    .details =
        "Without an argument it shows the sweeps and the models. in_use marks the sweeps that training uses, and "
        "the model that locating uses.",
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, &json_option, NULL},
    .run = run,
};
