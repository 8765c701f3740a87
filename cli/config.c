#include "cli/config.h"

#include "cli/commands.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct reading {
    struct call *call;
    struct error *err;
    bool refused;
};

static const struct option_spec *find_option(const struct command *command, const char *key)
{
    for (const struct option_spec *const *spec = command->options; *spec; spec++)
        if (strcasecmp((*spec)->name, key) == 0)
            return *spec;
    return NULL;
}

static bool apply(struct call *call, const char *section, const char *key, const char *value, struct error *err)
{
    const struct command *only = *section ? commands_find(section) : NULL;
    if (*section && !only)
        return error_set(err, "[%s] is not a command", section);
    const struct option_spec *spec = find_option(call->command, key);
    if (spec && (!only || only == call->command))
        return call_set(call, spec, value, only ? RANK_FILE_SECTION : RANK_FILE, err);
    for (const struct command *const *command = commands; *command; command++)
        if ((!only || only == *command) && find_option(*command, key))
            return true;
    return error_set(err, "'%s' is not an option of %s", key, only ? only->name : "any command");
}

static int on_key(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    reading->refused = reading->refused || !apply(reading->call, section, key, value, reading->err);
    return !reading->refused;
}

bool config_read(struct call *call, const char *path, struct error *err)
{
    path = path ? path : getenv("PINNA_CONFIG");
    const bool optional = !path;
    path = path ? path : CONFIG_SYSTEM_PATH;
    FILE *file = fopen(path, "re");
    if (!file)
        return (optional && errno == ENOENT) || error_set_errno(err, "%s", path);
    struct reading reading = {.call = call, .err = err};
    const int line = ini_parse_file(file, on_key, &reading);
    fclose(file);
    if (line && !reading.refused)
        error_set(err, "expected 'key = value' or '[command]'");
    return !line || error_prefix(err, "%s, line %d", path, line);
}
