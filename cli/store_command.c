#include "cli/store_command.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "db/models.h"
#include "db/upkeep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum status store_command_run(const struct call *call, enum store_access access, store_job *job)
{
    struct error err;
    struct store *store = store_open(call_text(call, &db_option), access, &err);
    const bool done = store && job(store, call, &err);
    store_close(store);
    return done ? STATUS_OK : console_fail(&err);
}

/* "take" or "takes", and so on, in any case; STORED_KINDS for any other word. */
static enum stored_kind store_command_kind(const char *word)
{
    for (enum stored_kind kind = 0; kind < STORED_KINDS; kind++) {
        const char *name = upkeep_kind_name(kind);
        const size_t length = strlen(name);
        if (strncasecmp(word, name, length) == 0 && (!word[length] || strcasecmp(word + length, "s") == 0))
            return kind;
    }
    return STORED_KINDS;
}

/* The number that a word of digits gives, or 0. */
static int64_t store_command_id(const char *word)
{
    return word[strspn(word, "0123456789")] ? 0 : strtoll(word, NULL, 10);
}

/* Whether all of the call's operands from the first on are such numbers. */
static bool store_command_check_ids(const struct call *call, size_t first, struct error *err)
{
    for (size_t i = first; i < call->operand_count; i++)
        if (!store_command_id(call->operands[i]))
            return error_set(err, "'%s' is not a number from 'pinna list'", call->operands[i]);
    return true;
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void store_command_print_training(const struct training_set *set)
{
    printf("Training will use sweep%s %s: %zu take%s in %zu cloud%s, %zu with an azimuth.\n",
           strchr(set->sweeps, ',') ? "s" : "", set->sweeps, set->takes, plural(set->takes), set->clouds,
           plural(set->clouds), set->pivots);
    if (set->sweeps_left_out)
        printf("It leaves out %zu other sweep%s. Where room and microphone are the same, 'pinna use sweeps N...' "
               "combines sweeps.\n",
               set->sweeps_left_out, plural(set->sweeps_left_out));
}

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

static enum status run_list(const struct call *call)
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
    .run = run_list,
};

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

static enum status run_use(const struct call *call)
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
    .run = run_use,
};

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

static enum status run_drop(const struct call *call)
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
    .run = run_drop,
};

static const struct option_spec replace_option = {"replace", OPTION_FLAG, .help = "Replace COPY if it exists"};

static bool back_up(struct store *store, const struct call *call, struct error *err)
{
    if (!backup_write(store, call->operands[0], call_flag(call, &replace_option), err))
        return false;
    printf("Checked %s and copied it to %s.\n", store_path(store), call->operands[0]);
    return true;
}

static enum status run_backup(const struct call *call)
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
    .run = run_backup,
};
