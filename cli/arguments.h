/* From a command line to a call. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/command.h"

#define CONFIG_SYSTEM_PATH "/etc/pinna/pinna.conf"

/* Fills the call, whose command is set, from argv (which starts at the command's name), the configuration file and
 * the presets. Prints the help or the mistake and exits where the command is not to run. */
void arguments_parse(struct call *call, int argc, char **argv);

#endif
