/* The configuration file. Its keys are the options' names. Keys before any section apply to every command that has
 * the option; keys under [command] apply to that command alone, and win. */
#ifndef CLI_CONFIG_H
#define CLI_CONFIG_H

#include "cli/command.h"

#define CONFIG_SYSTEM_PATH "/etc/pinna/pinna.conf"

/* Adds the file's settings to the call. With path NULL it reads $PINNA_CONFIG, or else the system's file if there is
 * one. Every key is checked, whichever command it is for. */
bool config_read(struct call *call, const char *path, struct error *err);

#endif
