/* Prints the manual page, pinna(1), from the tables that the program itself goes by. */
#include "cli/arguments.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

/* One line of running text. */
static void print_text(const char *text, size_t length)
{
    fputs("\\&", stdout); /* so that a full stop or an apostrophe at the start is not a request */
    for (const char *end = text + length; text < end; text++)
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else if (*text == '\n')
            fputs("\n.br\n\\&", stdout);
        else
            putchar(*text);
    putchar('\n');
}

static void print_paragraph(const char *text)
{
    puts(".PP");
    print_text(text, strlen(text));
}

static void print_option(const struct option_spec *spec)
{
    char text[1024];
    snprintf(text, sizeof text, "--%s%s%s", spec->name, spec->argument ? "=" : "",
             spec->argument ? spec->argument : "");
    fputs(".TP\n.B ", stdout);
    print_text(text, strlen(text));
    snprintf(text, sizeof text, "%s.%s", spec->help, spec->required ? " Required." : "");
    print_text(text, strlen(text));
    if (spec->preset) {
        puts("Default:");
        print_text(spec->preset, strlen(spec->preset));
    }
}

static void print_command(const struct command *command)
{
    printf(".SS %s\n", command->name);
    const char *form = command->operands ? command->operands : "";
    do { /* a line for each form of the call */
        const size_t length = strcspn(form, "\n");
        printf(".B pinna %s\n[OPTION...]\n", command->name);
        print_text(form, length);
        puts(".br");
        form += length;
    } while (*form++);
    char summary[256];
    snprintf(summary, sizeof summary, "%s.", command->summary);
    print_paragraph(summary);
    if (command->details)
        print_paragraph(command->details);
    for (const struct option_spec *const *spec = command->options; *spec; spec++)
        print_option(*spec);
}

int main(void)
{
    puts(".TH PINNA 1 \"\" \"pinna " PINNA_VERSION "\"\n"
         ".SH NAME\npinna \\- locate, separate and clean voices and other sounds\n"
         ".SH SYNOPSIS\n.B pinna\nCOMMAND [OPTION...] [ARGUMENT...]\n"
         ".SH DESCRIPTION");
    print_paragraph("pinna finds the direction of each sound, says whom a robot should face, and gives that person's "
                    "voice. It listens to a microphone array, or to one microphone that has been calibrated in its "
                    "room. It also takes clicks and clatter out of speech.");
    print_paragraph(
        "Results go to standard output, progress and messages to standard error. Every command takes --help "
        "and --config=FILE. A flag --NAME is undone by --no-NAME.");
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts(".SH CONFIGURATION");
    print_paragraph("Each option can be set as 'name = value' in the file that --config names, or else $PINNA_CONFIG, "
                    "or else " CONFIG_SYSTEM_PATH ". Keys at the top apply to every command that has the option; keys "
                    "under [command] apply to that command alone. The command line wins.");
    puts(".SH EXIT STATUS");
    print_paragraph("0 for success, which includes an honest 'unknown'; 1 for a failure; 2 for a wrong call.");
    puts(".SH SEE ALSO");
    print_paragraph("The full manual is in share/doc/pinna, under /usr or wherever pinna is installed.");
    return fflush(stdout) != 0 || ferror(stdout);
}
