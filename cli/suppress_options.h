/* The options of pinna suppress, and which of them go together. */
#ifndef CLI_SUPPRESS_OPTIONS_H
#define CLI_SUPPRESS_OPTIONS_H

#include "cli/command.h"
#include "suppress/job.h"

extern const struct option_spec *const suppress_options[];

struct suppress_call {
    struct job job; /* without its examples; it has no input if they are only to be kept */
    const char *examples_path, *transients_name, *store_path, *report_path;
};

/* Fails on a wrong call, such as one in which a result would replace an input. */
bool suppress_call_read(const struct call *call, struct suppress_call *asked, struct error *err);

#endif
