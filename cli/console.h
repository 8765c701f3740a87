/* Results on standard output; messages and progress on standard error. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "cli/command.h"
#include "core/progress.h"

#include <cjson/cJSON.h>

/* One line on standard error. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says the error, and gives the status to exit with. */
enum status console_fail(const struct error *err);
enum status console_wrong_call(const struct error *err);

/* Prints json as one line and deletes it. NULL stands for an object that there was no memory to build. */
bool console_print_json(cJSON *json, struct error *err);

/* A line that is rewritten on a terminal; elsewhere a line per stage and one every few seconds. */
extern const struct progress console_progress;

/* Tables on standard output.
 *
 * rows is a named array of flat objects that have the same members, at most 16. A column that holds only nulls is left
 * out. */
void print_table(const cJSON *rows);

#endif
