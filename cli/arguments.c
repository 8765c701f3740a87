#include "cli/arguments.h"

#include "cli/config.h"

#include <argp.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
