#include "serve/health.h"

#include "core/memory.h"
#include "serve/mailbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct report {
    struct condition *condition;
    bool ok;
    char message[sizeof(struct error)];
};

struct condition {
    struct condition *next;
    struct health *health;
    const char *part;
    struct report latest;
};

struct health {
    struct mailbox reports;
    struct condition *first;
    void (*log)(const char *part, const char *message);
};

struct health *health_create(void (*log)(const char *part, const char *message), struct error *err)
{
    struct health *health = NEW(struct health, 1, err);
    if (!health || !mailbox_open(&health->reports, sizeof(struct report), err)) {
        health_destroy(health);
        return NULL;
    }
    health->log = log;
    return health;
}

struct condition *health_add(struct health *health, const char *part, struct error *err)
{
    struct condition **end = &health->first;
    while (*end)
        end = &(*end)->next;
    *end = NEW(struct condition, 1, err);
    if (*end)
        **end = (struct condition){.health = health, .part = part, .latest.ok = true};
    return *end;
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
        if (report.ok == condition->latest.ok && strcmp(report.message, condition->latest.message) == 0)
            continue;
        condition->latest = report;
        health->log(condition->part, report.message);
        changed = true;
    }
    return changed;
}

bool health_ok(const struct health *health)
{
    for (const struct condition *condition = health->first; condition; condition = condition->next)
        if (!condition->latest.ok)
            return false;
    return true;
}

static void append_conditions(const struct health *health, bool ok, char *text, size_t room_bytes)
{
    for (const struct condition *condition = health->first; condition; condition = condition->next) {
        const size_t used = strlen(text);
        if (condition->latest.ok == ok && *condition->latest.message)
            snprintf(text + used, room_bytes - used, "%s%s: %s", used ? " | " : "", condition->part,
                     condition->latest.message);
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
        if (!*condition->latest.message)
            continue;
        cJSON *item = cJSON_CreateObject();
        if (!cJSON_AddItemToArray(list, item) || !cJSON_AddStringToObject(item, "part", condition->part) ||
            !cJSON_AddBoolToObject(item, "ok", condition->latest.ok) ||
            !cJSON_AddStringToObject(item, "message", condition->latest.message))
            return false;
    }
    return list;
}

void health_destroy(struct health *health)
{
    if (!health)
        return;
    for (struct condition *condition = health->first, *next; condition; condition = next) {
        next = condition->next;
        free(condition);
    }
    mailbox_close(&health->reports);
    free(health);
}
