#include "cli/console.h"

#include "core/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static struct {
    char stage[80];
    double shown_s;
    bool line_open;
} meter;

void console_say(const char *format, ...)
{
    if (meter.line_open)
        fputs("\r\033[K", stderr);
    meter.line_open = false;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

enum status console_fail(const struct error *err)
{
    console_say("pinna: %s", err->message);
    return STATUS_FAILED;
}

enum status console_wrong_call(const struct error *err)
{
    console_fail(err);
    return STATUS_WRONG_CALL;
}

bool console_print_json(cJSON *json, struct error *err)
{
    char *line = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    if (!line)
        return error_set(err, "out of memory");
    const bool written = (puts(line) >= 0 && fflush(stdout) == 0) || error_set_errno(err, "standard output");
    cJSON_free(line);
    return written;
}

/* For systemctl status. Outside a unit it does nothing. */
static void tell_service_manager(const char *stage, size_t done, size_t total)
{
    if (total)
        sd_notifyf(false, "STATUS=%s: %zu of %zu", stage, done, total);
    else
        sd_notifyf(false, "STATUS=%s", stage);
}

static void show_progress(void *context, const char *stage, size_t done, size_t total)
{
    (void)context;
    const double now_s = clock_now_s();
    const bool terminal = isatty(STDERR_FILENO), finished = total && done == total;
    const bool new_stage = strncmp(stage, meter.stage, sizeof meter.stage - 1) != 0;
    if (!new_stage && now_s - meter.shown_s < (terminal ? 0.1 : 5) && !(terminal && finished))
        return;
    snprintf(meter.stage, sizeof meter.stage, "%s", stage);
    meter.shown_s = now_s;
    tell_service_manager(stage, done, total);
    fprintf(stderr, "%s%s", terminal ? "\r\033[K" : "", stage);
    if (total && (terminal || !new_stage))
        fprintf(stderr, ": %.0f%%", 100 * (double)done / (double)total);
    meter.line_open = terminal && !finished;
    if (!meter.line_open)
        fputc('\n', stderr);
}

const struct progress console_progress = {.report = show_progress};

enum { MOST_COLUMNS = 16, NUMBER_BYTES = 32 };

static const char *cell_text(const cJSON *cell, char room[NUMBER_BYTES])
{
    if (cJSON_IsNumber(cell))
        snprintf(room, NUMBER_BYTES, "%.10g", cell->valuedouble);
    else
        snprintf(room, NUMBER_BYTES, "%s", cJSON_IsTrue(cell) ? "yes" : cJSON_IsFalse(cell) ? "no" : "-");
    return cJSON_IsString(cell) ? cell->valuestring : room;
}

/* In letters, not in bytes of UTF-8. */
static int text_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* A column that holds nothing gets no width, and is left out. */
static void measure_columns(const cJSON *rows, int widths[MOST_COLUMNS])
{
    char room[NUMBER_BYTES];
    for (const cJSON *row = rows->child; row; row = row->next) {
        int *width = widths;
        for (const cJSON *cell = row->child; cell; cell = cell->next, width++)
            if (!cJSON_IsNull(cell))
                *width = MAX(*width, MAX(text_width(cell->string), text_width(cell_text(cell, room))));
    }
}

static void print_line(const cJSON *row, const int *width, bool heading)
{
    char room[NUMBER_BYTES];
    int gap = 0;
    for (const cJSON *cell = row->child; cell; cell = cell->next, width++)
        if (*width) {
            const char *text = heading ? cell->string : cell_text(cell, room);
            printf("%*s%s", gap, "", text);
            gap = *width - text_width(text) + 2;
        }
    putchar('\n');
}

void print_table(const cJSON *rows)
{
    int widths[MOST_COLUMNS] = {0};
    measure_columns(rows, widths);
    if (rows->child)
        print_line(rows->child, widths, true);
    else
        printf("No %s.\n", rows->string);
    for (const cJSON *row = rows->child; row; row = row->next)
        print_line(row, widths, false);
}
