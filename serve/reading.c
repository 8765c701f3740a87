#include "serve/reading.h"

#include <stdio.h>
#include <string.h>

/* RFC 3339, to the millisecond. */
static bool add_time(cJSON *json, struct timespec time)
{
    struct tm utc;
    char text[48];
    const size_t used = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&time.tv_sec, &utc));
    snprintf(text + used, sizeof text - used, ".%03dZ", (int)(time.tv_nsec / 1000000));
    return cJSON_AddStringToObject(json, "time", text);
}

bool reading_to_line(const struct reading *reading, struct frame frame, struct line *line)
{
    *line = (struct line){.status = reading->estimate.status};
    cJSON *json = cJSON_CreateObject();
    const bool made = json && cJSON_AddNumberToObject(json, "seq", (double)reading->seq) &&
                      add_time(json, reading->time) && estimate_add_to_json(&reading->estimate, frame, json) &&
                      (!reading->other_mic || cJSON_AddTrueToObject(json, "other_mic")) &&
                      cJSON_PrintPreallocated(json, line->text, sizeof line->text - 1, false);
    cJSON_Delete(json);
    line->bytes = strlen(line->text);
    line->text[line->bytes++] = '\n';
    return made;
}
