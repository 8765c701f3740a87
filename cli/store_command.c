#include "cli/store_command.h"

#include "cli/console.h"
#include "cli/shared_options.h"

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

enum stored_kind store_command_kind(const char *word)
{
    for (enum stored_kind kind = 0; kind < STORED_KINDS; kind++) {
        const char *name = upkeep_kind_name(kind);
        const size_t length = strlen(name);
        if (strncasecmp(word, name, length) == 0 && (!word[length] || strcasecmp(word + length, "s") == 0))
            return kind;
    }
    return STORED_KINDS;
}

int64_t store_command_id(const char *word)
{
    return word[strspn(word, "0123456789")] ? 0 : strtoll(word, NULL, 10);
}

bool store_command_check_ids(const struct call *call, size_t first, struct error *err)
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
