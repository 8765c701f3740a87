/* All commands. Each is defined in the file of its name, but those that keep the store are in store_command.c and
 * import_export.c. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/command.h"

extern const struct command doctor_command, orient_command, acquire_command;
extern const struct command demo_command, train_command, locate_command, separate_command, serve_command;
extern const struct command import_command, export_command, list_command, drop_command, use_command, backup_command;
extern const struct command embed_command, report_command, evaluate_command;
extern const struct command suppress_command;

/* What `report` does, for the commands that end with one: writes the page about the store's current model. */
bool report_store(const char *db_path, const char *page_path, struct error *err);

/* In the order of the help; ends with NULL. */
extern const struct command *const commands[];

/* NULL if there is none of that name. */
const struct command *commands_find(const char *name);

#endif
