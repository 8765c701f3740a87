#include "cli/arguments.h"

#include "cli/commands.h"
#include "core/text.h"

#include <argp.h>
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The configuration file. Its keys are the options' names. Keys before any section apply to every command that has
 * the option; keys under [command] apply to that command alone, and win. */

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
    if (spec && (only ? only == call->command : !spec->needs_section))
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

/* Adds the file's settings to the call. With path NULL it reads $PINNA_CONFIG, or else the system's file if there is
 * one. Every key is checked, whichever command it is for. */
static bool config_read(struct call *call, const char *path, struct error *err)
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

enum { MOST_OPTIONS = 48, CONFIG_KEY = 0x100, FIRST_KEY = 0x200, FIRST_NEGATED_KEY = FIRST_KEY + MOST_OPTIONS };

struct parse {
    struct call *call;
    const char *config_path;
    struct argp_option options[2 * MOST_OPTIONS + 2];
    char texts[MOST_OPTIONS][512]; /* a flag's negated name, or a help with its default */
};

static void describe_options(struct parse *parse)
{
    struct argp_option *option = parse->options;
    const struct option_spec *spec;
    for (int i = 0; (spec = parse->call->command->options[i]); i++) {
        assert(i < MOST_OPTIONS);
        const char *help = spec->help;
        if (spec->kind == OPTION_FLAG) {
            snprintf(parse->texts[i], sizeof parse->texts[i], "no-%s", spec->name);
            *option++ = (struct argp_option){parse->texts[i], FIRST_NEGATED_KEY + i, .flags = OPTION_HIDDEN};
        } else if (spec->preset) {
            snprintf(parse->texts[i], sizeof parse->texts[i], "%s (default: %s)", spec->help, spec->preset);
            help = parse->texts[i];
        }
        *option++ = (struct argp_option){spec->name, FIRST_KEY + i, spec->argument, .doc = help};
    }
    *option = (struct argp_option){"config", CONFIG_KEY, "FILE",
                                   .doc = "Read options from FILE (default: "
                                          "$PINNA_CONFIG, or " CONFIG_SYSTEM_PATH ")"};
}

static void set(struct argp_state *state, struct call *call, const struct option_spec *spec, const char *text, int rank)
{
    struct error err;
    if (!call_set(call, spec, text, rank, &err))
        argp_error(state, "--%s", err.message);
}

static void complete(struct argp_state *state, struct parse *parse)
{
    struct call *call = parse->call;
    const struct command *command = call->command;
    if (call->operand_count < command->fewest_operands)
        argp_error(state, "expected %s", command->operands);
    if (call->operand_count > command->most_operands)
        argp_error(state, "unexpected argument '%s'", call->operands[command->most_operands]);
    struct error err;
    if (!config_read(call, parse->config_path, &err))
        argp_failure(state, STATUS_WRONG_CALL, 0, "%s", err.message);
    for (const struct option_spec *const *spec = command->options; *spec; spec++) {
        if ((*spec)->preset)
            set(state, call, *spec, (*spec)->preset, RANK_PRESET);
        if ((*spec)->required && !call_text(call, *spec))
            argp_error(state, "--%s %s is required", (*spec)->name, (*spec)->argument);
    }
}

static error_t on_argument(int key, char *text, struct argp_state *state)
{
    struct parse *parse = state->input;
    struct call *call = parse->call;
    if (key == CONFIG_KEY) {
        parse->config_path = text;
    } else if (key >= FIRST_KEY && key < FIRST_NEGATED_KEY) {
        set(state, call, call->command->options[key - FIRST_KEY], text ? text : "yes", RANK_COMMAND_LINE);
    } else if (key >= FIRST_NEGATED_KEY && key < FIRST_NEGATED_KEY + MOST_OPTIONS) {
        set(state, call, call->command->options[key - FIRST_NEGATED_KEY], "no", RANK_COMMAND_LINE);
    } else if (key == ARGP_KEY_ARGS) {
        call->operands = state->argv + state->next;
        call->operand_count = (size_t)(state->argc - state->next);
    } else if (key == ARGP_KEY_SUCCESS) {
        complete(state, parse);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void arguments_parse(struct call *call, int argc, char **argv)
{
    const struct command *command = call->command;
    static char name[32];
    char help[4096];
    snprintf(name, sizeof name, "pinna %s", command->name);
    snprintf(help, sizeof help, "%s\v%s", command->summary, command->details ? command->details : "");
    argv[0] = name;
    struct parse parse = {.call = call};
    describe_options(&parse);
    argp_err_exit_status = STATUS_WRONG_CALL;
    const struct argp argp = {parse.options, on_argument, command->operands, .doc = help};
    const error_t failure = argp_parse(&argp, argc, argv, 0, NULL, &parse);
    if (failure)
        argp_failure(NULL, STATUS_FAILED, failure, "cannot read the command line");
}
