#include "locate/live/reading.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* RFC 3339, to the millisecond. */
static bool add_time(cJSON *json, double time_s)
{
    const long long time_ms = llround(1e3 * time_s);
    const time_t whole_s = (time_t)(time_ms / 1000);
    struct tm utc;
    char text[48];
    const size_t used = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&whole_s, &utc));
    snprintf(text + used, sizeof text - used, ".%03dZ", (int)(time_ms % 1000));
    return cJSON_AddStringToObject(json, "time", text);
}

bool reading_to_line(const struct reading *reading, struct frame frame, struct line *line)
{
    *line = (struct line){.status = reading->estimate.status};
    cJSON *json = cJSON_CreateObject();
    const bool made = json && cJSON_AddNumberToObject(json, "seq", (double)reading->seq) &&
                      add_time(json, reading->time_s) && estimate_add_to_json(&reading->estimate, frame, json) &&
                      (!reading->other_mic || cJSON_AddTrueToObject(json, "other_mic")) &&
                      cJSON_PrintPreallocated(json, line->text, sizeof line->text - 1, false);
    cJSON_Delete(json);
    line->bytes = strlen(line->text);
    line->text[line->bytes++] = '\n';
    return made;
}
