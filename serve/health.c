#include "serve/health.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct report {
    struct condition *condition;
    bool ok;
    char message[sizeof(struct error)];
};

bool health_open(struct health *health, struct error *err)
{
    return mailbox_open(&health->reports, sizeof(struct report), err);
}

void health_close(struct health *health)
{
    mailbox_close(&health->reports);
}

void health_add(struct health *health, const char *part, struct condition *condition)
{
    struct condition **end = &health->first;
    while (*end)
        end = &(*end)->next;
    *condition = (struct condition){health, .part = part, .ok = true};
    *end = condition;
}

void condition_report(struct condition *condition, bool ok, const char *format, ...)
{
    struct report report;
    memset(&report, 0, sizeof report);
    report.condition = condition;
    report.ok = ok;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report.message, sizeof report.message, format, arguments);
    va_end(arguments);
    /* Devices choose their own names, and a line break would start a new command in a message to systemd. */
    for (char *c = report.message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    mailbox_post(&condition->health->reports, &report);
}

bool health_update(struct health *health)
{
    bool changed = false;
    for (struct report report; mailbox_take(&health->reports, &report);) {
        struct condition *condition = report.condition;
        if (report.ok == condition->ok && strcmp(report.message, condition->message) == 0)
            continue;
        condition->ok = report.ok;
        memcpy(condition->message, report.message, sizeof report.message);
        health->log(condition->part, report.message);
        changed = true;
    }
    return changed;
}

bool health_ok(const struct health *health)
{
    for (const struct condition *condition = health->first; condition; condition = condition->next)
        if (!condition->ok)
            return false;
    return true;
}

static void append_conditions(const struct health *health, bool ok, char *text, size_t room_bytes)
{
    for (const struct condition *condition = health->first; condition; condition = condition->next) {
        const size_t used = strlen(text);
        if (condition->ok == ok && *condition->message)
            snprintf(text + used, room_bytes - used, "%s%s: %s", used ? " | " : "", condition->part,
                     condition->message);
    }
}

void health_summarise(const struct health *health, char *text, size_t room_bytes)
{
    *text = '\0';
    append_conditions(health, false, text, room_bytes);
    append_conditions(health, true, text, room_bytes);
}

bool health_add_to_json(const struct health *health, cJSON *object)
{
    cJSON *list = cJSON_AddArrayToObject(object, "conditions");
    for (const struct condition *condition = health->first; list && condition; condition = condition->next) {
        if (!*condition->message)
            continue;
        cJSON *item = cJSON_CreateObject();
        if (!cJSON_AddItemToArray(list, item) || !cJSON_AddStringToObject(item, "part", condition->part) ||
            !cJSON_AddBoolToObject(item, "ok", condition->ok) ||
            !cJSON_AddStringToObject(item, "message", condition->message))
            return false;
    }
    return list;
}
