/* What the commands that keep the store have in common. */
#ifndef CLI_STORE_COMMAND_H
#define CLI_STORE_COMMAND_H

#include "cli/command.h"
#include "db/sweeps.h"
#include "db/upkeep.h"

typedef bool store_job(struct store *store, const struct call *call, struct error *err);

/* Opens the call's store for the job, and says what went wrong. */
enum status store_command_run(const struct call *call, enum store_access access, store_job *job);

/* "take" or "takes", and so on, in any case; STORED_KINDS for any other word. */
enum stored_kind store_command_kind(const char *word);

/* The number that a word of digits gives, or 0. */
int64_t store_command_id(const char *word);

/* Whether all of the call's operands from the first on are such numbers. */
bool store_command_check_ids(const struct call *call, size_t first, struct error *err);

void store_command_print_training(const struct training_set *set);

/* "s", unless count is 1. */
const char *plural(size_t count);

#endif
