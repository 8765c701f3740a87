/* What the commands that keep the store have in common. list, use, drop and backup are in the same file. */
#ifndef CLI_STORE_COMMAND_H
#define CLI_STORE_COMMAND_H

#include "cli/command.h"
#include "db/sweeps.h"

typedef bool store_job(struct store *store, const struct call *call, struct error *err);

/* Opens the call's store for the job, and says what went wrong. */
enum status store_command_run(const struct call *call, enum store_access access, store_job *job);

void store_command_print_training(const struct training_set *set);

/* "s", unless count is 1. */
const char *plural(size_t count);

#endif
