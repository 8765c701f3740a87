#include "acquire/turntable/reply.h"

#include "core/memory.h"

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
