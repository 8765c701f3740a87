#include "cli/config.h"

#include "cli/commands.h"
#include "core/limits.h"
#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct config_reading {
    struct call *call;
    FILE *file;
    int line;
    struct error *err;
    bool refused;
};

/* In any case, with underscores or spaces for hyphens, and with or without the command line's two hyphens. */
static bool is_key_of(const char *key, const char *name)
{
    for (key += strncmp(key, "--", 2) == 0 ? 2 : 0; *key && *name; key++, name++)
        if (tolower((unsigned char)*key) != *name && !(*name == '-' && (*key == '_' || *key == ' ')))
            return false;
    return !*key && !*name;
}

static const struct option_spec *find_option(const struct command *command, const char *key)
{
    for (const struct option_spec *const *spec = command->options; *spec; spec++)
        if (is_key_of(key, (*spec)->name))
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

/* Takes off the quotes and a comment behind the value. inih would also see a comment inside quotes. */
static char *bare_value(char *value, struct error *err)
{
    if (*value == '"' || *value == '\'') {
        char *end = strchr(value + 1, *value);
        const char *rest = end ? text_trim(end + 1) : NULL;
        if (!rest || (*rest && !strchr("#;", *rest))) {
            error_set(err, "a value that starts with %c must end with it", *value);
            return NULL;
        }
        *end = '\0';
        return value + 1;
    }
    char *end = value;
    while (*end && !(strchr("#;", *end) && (end == value || isblank((unsigned char)end[-1]))))
        end++;
    *end = '\0';
    return text_trim(value);
}

static int on_key(void *context, const char *section, const char *key, const char *value)
{
    struct config_reading *reading = context;
    char texts[3][LIMIT_CONFIG_LINE_BYTES + 1];
    snprintf(texts[0], sizeof texts[0], "%s", section);
    snprintf(texts[1], sizeof texts[1], "%s", key);
    snprintf(texts[2], sizeof texts[2], "%s", value);
    value = bare_value(text_trim(texts[2]), reading->err);
    reading->refused = !value || !apply(reading->call, text_trim(texts[0]), text_trim(texts[1]), value, reading->err);
    return !reading->refused;
}

/* In place of fgets, with which inih would silently split a long line, or stop at a NUL. */
static char *read_line(char *line, int room, void *context)
{
    struct config_reading *reading = context;
    reading->line++;
    int length = 0, letter;
    while ((letter = getc(reading->file)) > 0 && letter != '\n' && letter != '\r' && length < room - 1)
        line[length++] = (char)letter;
    line[length] = '\0';
    if (letter == '\r' && (letter = getc(reading->file)) != '\n') {
        ungetc(letter, reading->file);
        return line;
    }
    if (ferror(reading->file))
        error_set_errno(reading->err, "cannot read");
    else if (letter == '\n' || letter == EOF)
        return length || letter != EOF ? line : NULL;
    else if (letter)
        error_set(reading->err, "the line is longer than %d bytes", room - 1);
    else
        error_set(reading->err, "this is not UTF-8 text; save the file as UTF-8");
    reading->refused = true;
    return NULL;
}

bool config_read(struct call *call, const char *path, struct error *err)
{
    path = path ? path : getenv("PINNA_CONFIG");
    const bool optional = !path || !*path;
    path = optional ? CONFIG_SYSTEM_PATH : path;
    struct config_reading reading = {.call = call, .file = fopen(path, "re"), .err = err};
    if (!reading.file)
        return (optional && errno == ENOENT) || error_set_errno(err, "%s", path);
    /* Debian's inih takes its settings at run time. */
    ini_max_line = LIMIT_CONFIG_LINE_BYTES + 1;
    ini_allow_multiline = ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    const bool parsed = ini_parse_stream(read_line, &reading, on_key, &reading) == 0;
    fclose(reading.file);
    if (!parsed && !reading.refused)
        error_set(err, "expected 'key = value' or '[command]'");
    return (parsed && !reading.refused) || error_prefix(err, "%s, line %d", path, reading.line);
}
