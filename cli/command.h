/* What a command declares, and how it reads the call made to it. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "core/memory.h"

enum status { STATUS_OK, STATUS_FAILED, STATUS_WRONG_CALL };

enum option_kind {
    OPTION_FLAG,     /* --name or --no-name; yes or no in the configuration file */
    OPTION_TEXT,     /* the last one given counts */
    OPTION_LIST,     /* may be repeated; any on the command line replace all in the configuration file */
    OPTION_NUMBER,   /* lowest to highest */
    OPTION_INTEGER,  /* lowest to highest */
    OPTION_CHANNELS, /* one or a list, as core/channel_layout.h reads it */
};

struct option_spec {
    const char *name; /* --name, and the key in the configuration file */
    enum option_kind kind;
    const char *argument; /* its name in the help */
    const char *help;
    const char *preset; /* the default, as a user would type it; NULL for none */
    bool required;
    double lowest, highest;
    bool needs_section; /* at the top of the configuration file, its name means another command's option */
};

struct setting {
    const struct option_spec *spec;
    const char *text;
    double number;
    int rank; /* of where it came from; only an option's settings of the highest rank count */
};

struct call {
    const struct command *command;
    char **operands;
    size_t operand_count;
    struct setting *settings;
    size_t setting_count;
    struct pool pool;
};

struct command {
    const char *name;
    const char *operands; /* their names in the help */
    const char *summary;  /* one line */
    const char *details;  /* follows the options in the help; may be NULL */
    size_t fewest_operands, most_operands;
    const struct option_spec *const *options; /* ends with NULL */
    enum status (*run)(const struct call *call);
};

/* An option's value: from the command line, else the configuration file, else its preset. All have been checked. */
const char *call_text(const struct call *call, const struct option_spec *spec); /* NULL if it has none */
double call_number(const struct call *call, const struct option_spec *spec);    /* NaN if it has none */
bool call_flag(const struct call *call, const struct option_spec *spec);

/* The values of a list in turn; NULL past the last. */
const char *call_item(const struct call *call, const struct option_spec *spec, size_t index);

/* The first of these options that is on the command line itself, or NULL. */
const struct option_spec *call_first_typed(const struct call *call, const struct option_spec *const *specs,
                                           size_t count);

/* Where a setting came from, weakest first. */
enum { RANK_UNSET, RANK_PRESET, RANK_FILE, RANK_FILE_SECTION, RANK_COMMAND_LINE };
int call_rank(const struct call *call, const struct option_spec *spec);

/* Checks text against the option's kind and range, and adds a copy to the call. */
bool call_set(struct call *call, const struct option_spec *spec, const char *text, int rank, struct error *err);

#endif
