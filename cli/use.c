#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"
#include "db/models.h"

#include <stdio.h>
#include <stdlib.h>

static bool use_model(struct store *store, const struct call *call, struct error *err)
{
    const int64_t id = store_command_id(call->operands[call->operand_count - 1]);
    if (!models_use(store, id, err))
        return false;
    printf("Model %lld is in use.\n", (long long)id);
    return true;
}

static bool use_sweeps(struct store *store, const struct call *call, struct error *err)
{
    const size_t count = call->operand_count - 1;
    int64_t *ids = NEW(int64_t, count, err);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = store_command_id(call->operands[i + 1]);
    struct training_set set = {0};
    const bool chosen =
        ids && store_begin_writing(store, err) &&
        store_end(store, sweeps_choose(store, ids, count, err) && sweeps_training_set(store, &set, err), err);
    free(ids);
    if (chosen)
        store_command_print_training(&set);
    return chosen;
}

static enum status run(const struct call *call)
{
    struct error err;
    const size_t first = call->operand_count > 1;
    const enum stored_kind kind = first ? store_command_kind(call->operands[0]) : STORED_MODEL;
    if (kind != STORED_SWEEP && (kind != STORED_MODEL || call->operand_count > 2))
        error_set(&err, "expected one model, as in 'pinna use model 2', or sweeps, as in 'pinna use sweeps 1 3'");
    else if (store_command_check_ids(call, first, &err))
        return store_command_run(call, STORE_WRITE, kind == STORED_MODEL ? use_model : use_sweeps);
    return console_wrong_call(&err);
}

const struct command use_command = {
    .name = "use",
    .operands = "[model] N\nsweeps N...",
    .summary = "Go back to an earlier model, or choose the sweeps to train on",
    .details =
        "A running 'pinna serve' takes the model up by itself. A choice of sweeps lasts until a new sweep is added.",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options = (const struct option_spec *const[]){&db_option, NULL},
    .run = run,
};
