#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"

#include <stdio.h>
#include <stdlib.h>

static bool drop_each(struct store *store, const struct call *call, enum stored_kind kind, struct error *err)
{
    const size_t count = call->operand_count - 1;
    int64_t *ids = NEW(int64_t, count, err);
    bool dropped = ids != NULL;
    /* Names are looked up first, since a sweep that loses its last cloud is no longer the one in use. */
    for (size_t i = 0; dropped && i < count; i++) {
        ids[i] = store_command_id(call->operands[i + 1]);
        dropped = kind != STORED_CLOUD || upkeep_find_cloud(store, call->operands[i + 1], &ids[i], err);
    }
    for (size_t i = 0; dropped && i < count; i++)
        dropped = upkeep_drop(store, kind, ids[i], err);
    free(ids);
    return dropped;
}

static bool drop(struct store *store, const struct call *call, struct error *err)
{
    const enum stored_kind kind = store_command_kind(call->operands[0]);
    if (!store_begin_writing(store, err) || !store_end(store, drop_each(store, call, kind, err), err))
        return false;
    const size_t count = call->operand_count - 1;
    printf("Dropped %zu %s%s.%s\n", count, upkeep_kind_name(kind), plural(count),
           kind == STORED_MODEL || kind == STORED_TRANSIENT
               ? ""
               : " Models stay as they are until 'pinna train' makes a new one.");
    struct training_set set; /* which may now be another sweep */
    if (kind != STORED_MODEL && kind != STORED_TRANSIENT && sweeps_training_set(store, &set, err) && set.takes)
        store_command_print_training(&set);
    if (!upkeep_shrink(store, err))
        console_say("The store keeps the freed room for later takes: %s", err->message);
    return true;
}

static enum status run(const struct call *call)
{
    struct error err;
    const enum stored_kind kind = store_command_kind(call->operands[0]);
    if (kind == STORED_KINDS)
        error_set(&err, "cannot drop '%s'; say take, cloud, sweep, model or transient", call->operands[0]);
    else if (kind == STORED_CLOUD || store_command_check_ids(call, 1, &err))
        return store_command_run(call, STORE_WRITE, drop);
    return console_wrong_call(&err);
}

const struct command drop_command = {
    .name = "drop",
    .operands = "take|cloud|sweep|model|transient WHICH...",
    .summary = "Remove takes, clouds, sweeps, models or transients from the store",
    .details = "Takes, sweeps, models and transients go by the numbers that 'pinna list' shows. Clouds go by their "
               "names, in the "
               "sweep that is in use. All are removed, or none.",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .options = (const struct option_spec *const[]){&db_option, NULL},
    .run = run,
};
