#include "cli/arguments.h"
#include "cli/blas.h"
#include "cli/commands.h"
#include "cli/console.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_help(FILE *stream)
{
    fputs("Usage: pinna COMMAND [OPTION...] [ARGUMENT...]\nLocate, separate and clean voices and other sounds.\n\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\n'pinna COMMAND --help' lists a command's options; 'pinna --version' prints the version.\n", stream);
}

static enum status dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_WRONG_CALL;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("pinna " PINNA_VERSION);
        return STATUS_OK;
    }
    struct call call = {.command = commands_find(argv[1])};
    if (!call.command) {
        console_say("pinna: '%s' is not a command; 'pinna --help' lists them", argv[1]);
        return STATUS_WRONG_CALL;
    }
    arguments_parse(&call, argc - 1, argv + 1);
    const enum status status = call.command->run(&call);
    free(call.settings);
    pool_release(&call.pool);
    return status;
}

int main(int argc, char **argv)
{
    blas_finish_loading();
    signal(SIGXFSZ, SIG_IGN); /* so that a write past `ulimit -f` fails, and is reported like any other */
    const enum status status = dispatch(argc, argv);
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout))) {
        console_say("pinna: the result could not be written to standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return (int)status;
}
