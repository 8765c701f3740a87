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
