#include "acquire/turntable/reply.h"

#include "core/memory.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool starts_with(const char *line, const char *start)
{
    return strncasecmp(line, start, strlen(start)) == 0;
}

/* A number that runs into anything but one of the given separators was garbled on the way. */
static struct reply position(const char *number, const char *separators)
{
    char *end;
    const double x = strtod(number, &end);
    const bool whole = end != number && isfinite(x) && *end && strchr(separators, *end);
    return whole ? (struct reply){.kind = REPLY_POSITION, .x = x} : (struct reply){.kind = REPLY_CHATTER};
}

/* <Idle|MPos:1.244,0.000,0.000|FS:0,0>, or with WPos. GRBL 0.9 has commas for the bars. */
static struct reply status_report(const char *line)
{
    const char *field = strstr(line, "Pos:");
    struct reply reply = position(field ? field + strlen("Pos:") : "", ",|>");
    if (reply.kind == REPLY_POSITION)
        reply.state = starts_with(line, "<Idle")    ? REPLY_STILL
                      : starts_with(line, "<Alarm") ? REPLY_LOCKED
                                                    : REPLY_BUSY;
    return reply;
}

/* X:12.50 Y:127.00 Z:145.00 E:0.00 Count X: 1000 Y:10160 Z:116000 */
static struct reply position_report(const char *line)
{
    struct reply reply = position(line + strlen("X:"), " ");
    const char *field = strstr(line, "Count X:");
    const struct reply count = position(field ? field + strlen("Count X:") : "", " ");
    reply.counted = reply.kind == REPLY_POSITION && count.kind == REPLY_POSITION;
    reply.steps = reply.counted ? count.x : 0;
    return reply;
}

struct reply reply_parse(const char *line)
{
    static const struct {
        const char *start;
        enum reply_kind kind;
    } starts[] = {
        {"ok ", REPLY_OK}, /* Marlin may add the room in its queues */
        {"error", REPLY_REFUSAL},
        {"echo:Unknown command", REPLY_REFUSAL},
        {"echo:Home ", REPLY_REFUSAL},
        {"ALARM", REPLY_ALARM},
        {"echo:endstops hit", REPLY_ALARM},
        {"!!", REPLY_ALARM},
        {"FIRMWARE_NAME:Marlin", REPLY_MARLIN},
        {"[MSG:INFO", REPLY_BOOTING},
    };
    /* A reset may put noise before the greeting. */
    const size_t length = strlen(line), greeting = strlen("start");
    if (strstr(line, "Grbl ") || strstr(line, "GrblHAL "))
        return (struct reply){.kind = REPLY_GRBL};
    if (length >= greeting && strcmp(line + length - greeting, "start") == 0 && strspn(line, "?") == length - greeting)
        return (struct reply){.kind = REPLY_MARLIN};
    if (strcmp(line, "ok") == 0)
        return (struct reply){.kind = REPLY_OK};
    if (line[0] == '<')
        return status_report(line);
    if (starts_with(line, "X:"))
        return position_report(line);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(line, starts[i].start))
            return (struct reply){.kind = starts[i].kind};
    return (struct reply){.kind = REPLY_CHATTER};
}

enum { HOLD_FOR_EVER_MS = 255 };

struct motor_axis axis_unknown(void)
{
    return (struct motor_axis){NAN, NAN, NAN, NAN, NAN, NAN};
}

void axis_read_setting(struct motor_axis *axis, const char *line)
{
    const struct {
        const char *name;
        double *value, scale;
    } settings[] = {
        {"$1=", &axis->hold_ms, 1},
        {"$13=", &axis->reports_inches, 1},
        {"$20=", &axis->soft_limits, 1},
        {"$100=", &axis->steps_per_unit, 1},
        {"$110=", &axis->top_speed_per_s, 1 / 60.},
        {"$120=", &axis->acceleration_per_s2, 1},
        {"M92 X", &axis->steps_per_unit, 1},
        {"M203 X", &axis->top_speed_per_s, 1},
        {"M201 X", &axis->acceleration_per_s2, 1},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *name = strstr(line, settings[i].name);
        double value;
        if (name && text_read_number(name + strlen(settings[i].name), &value) && value >= 0)
            *settings[i].value = value * settings[i].scale;
    }
}

bool axis_check(const struct motor_axis *axis, struct error *err)
{
    const bool lets_go = axis->hold_ms<HOLD_FOR_EVER_MS, limited = axis->soft_limits> 0;
    return !(lets_go || limited) ||
           error_set(err, "%s%sMake the change once, in a G-code sender or a serial terminal",
                     lets_go ? "it frees the motor during each take, so the arm may slip; set $1=255. " : "",
                     limited ? "its soft limits raise an alarm at the first move past zero; set $20=0. " : "");
}

double axis_move_s(const struct motor_axis *axis, double travel, double speed_per_s)
{
    const double speed = axis->top_speed_per_s > 0 ? fmin(speed_per_s, axis->top_speed_per_s) : speed_per_s;
    const double acceleration = axis->acceleration_per_s2;
    return travel / speed + (acceleration > 0 ? fmin(speed / acceleration, 2 * sqrt(travel / acceleration)) : 0);
}
