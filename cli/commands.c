#include "cli/commands.h"

#include <strings.h>

const struct command *const commands[] = {
    &demo_command,

    /* Calibrating */
    &doctor_command,
    &orient_command,
    &acquire_command,
    &train_command,
    &report_command,
    &evaluate_command,

    /* Locating */
    &locate_command,
    &separate_command,
    &serve_command,

    /* Keeping the store */
    &import_command,
    &export_command,
    &list_command,
    &drop_command,
    &use_command,
    &backup_command,

    /* Other uses of the core */
    &suppress_command,
    &embed_command,

    NULL,
};

const struct command *commands_find(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcasecmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}
