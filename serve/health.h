/* How each part of the service is doing, in a sentence. The log, the status text and /health all come from here. */
#ifndef SERVE_HEALTH_H
#define SERVE_HEALTH_H

#include "serve/mailbox.h"

#include <cjson/cJSON.h>
#include <stddef.h>

struct condition {
    struct health *health;
    struct condition *next;
    const char *part;
    bool ok;
    char message[sizeof(struct error)];
};

/* Start from {log}, which is given a line for each change of a condition. */
struct health {
    void (*log)(const char *part, const char *message);
    struct mailbox reports;
    struct condition *first;
};

bool health_open(struct health *health, struct error *err);
void health_close(struct health *health);

/* The condition of one more part, which has nothing to say until its first report. The part owns it, so once any part
 * has been freed, the health may only be closed. */
void health_add(struct health *health, const char *part, struct condition *condition);

/* From any thread, without waiting or allocating. Saying the same again changes nothing. */
void condition_report(struct condition *condition, bool ok, const char *format, ...) PRINTF_LIKE(3, 4);

/* Takes in the reports and logs those that are news. Returns whether there were any. */
bool health_update(struct health *health);

bool health_ok(const struct health *health);

/* One line with every condition, the troubles first. */
void health_summarise(const struct health *health, char *text, size_t room_bytes);

/* Adds "conditions", a list of {part, ok, message}. False if out of memory. */
bool health_add_to_json(const struct health *health, cJSON *object);

#endif
