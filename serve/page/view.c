#include "serve/page/view.h"

#include "core/angle.h"
#include "core/clock.h"
#include "core/memory.h"

#include <stdio.h>
#include <string.h>

static const double FRESH_S = 2; /* two lines at the lowest rate */

static size_t track_index(double time_s)
{
    return (size_t)((uint64_t)(time_s * VIEW_TRACK_STEPS_PER_S) % VIEW_TRACK_POINTS);
}

void view_update(struct view *view, const struct reading *reading, const struct line *line)
{
    view->reading = *reading;
    view->line = *line;
    view->line.text[--view->line.bytes] = '\0';
    view->updated_s = clock_now_s();
    struct track_point *point = &view->track[track_index(view->updated_s)];
    point->time_s = view->updated_s;
    point->source_count = reading->estimate.source_count;
    memcpy(point->sources, reading->estimate.sources, sizeof point->sources);
    point->talker = reading->estimate.talker;
}

bool view_is_fresh(const struct view *view)
{
    return view->reading.seq && clock_now_s() - view->updated_s < FRESH_S;
}

bool view_is_healthy(const struct view *view)
{
    return view_is_fresh(view) && health_ok(view->health);
}

static cJSON *if_complete(cJSON *json, bool complete)
{
    if (!complete)
        cJSON_Delete(json);
    return complete ? json : NULL;
}

cJSON *view_health(const struct view *view)
{
    const char *status = view_is_fresh(view) ? estimate_status_name(view->line.status) : "stalled";
    cJSON *json = cJSON_CreateObject();
    return if_complete(json, json && cJSON_AddBoolToObject(json, "healthy", view_is_healthy(view)) &&
                                 cJSON_AddStringToObject(json, "status", status) &&
                                 cJSON_AddNumberToObject(json, "seq", (double)view->reading.seq) &&
                                 health_add_to_json(view->health, json));
}

/* Printed here because cJSON takes as long over 360 numbers as the locator takes to find them. */
static bool add_likelihood(cJSON *json, const struct view *view)
{
    char text[ENGINE_PROFILE_STEPS * sizeof ",255"], *end = text;
    for (size_t i = 0; i < ENGINE_PROFILE_STEPS; i++)
        end += sprintf(end, "%c%d", i ? ',' : '[', view->reading.likelihood_percent[i]);
    sprintf(end, "]");
    return cJSON_AddRawToObject(json, "likelihood", text);
}

static double hundredths(double value)
{
    return round(100 * value) / 100;
}

static bool add_frame(cJSON *json, const struct view *view)
{
    const struct frame *frame = &view->frame;
    const double lowest_deg = frame->offset_deg == 0 && !frame->clockwise ? view->reading.lowest_label_deg : -180;
    cJSON *object = cJSON_AddObjectToObject(json, "frame"), *ignored = cJSON_AddArrayToObject(object, "ignored");
    bool complete = ignored && cJSON_AddNumberToObject(object, "lowest_deg", lowest_deg);
    for (size_t i = 0; complete && i < frame->ignored_count; i++) {
        const double sector[] = {frame->ignored[i].from_deg, frame->ignored[i].width_deg};
        complete = cJSON_AddItemToArray(ignored, cJSON_CreateDoubleArray(sector, COUNT_OF(sector)));
    }
    return complete;
}

cJSON *view_now(const struct view *view)
{
    cJSON *json = cJSON_CreateObject();
    return if_complete(json, json && cJSON_AddRawToObject(json, "line", view->line.text) &&
                                 add_likelihood(json, view) && health_add_to_json(view->health, json) &&
                                 add_frame(json, view));
}

static bool add_row(cJSON *rows, const struct view *view, double age_s, const struct sound_source *source,
                    const char *kind)
{
    const double numbers[] = {age_s, hundredths(frame_azimuth_deg(view->frame, source->azimuth_deg)), source->id,
                              hundredths(source->distance_m)};
    cJSON *row = cJSON_CreateDoubleArray(numbers, COUNT_OF(numbers));
    return cJSON_AddItemToArray(rows, row) && cJSON_AddItemToArray(row, cJSON_CreateString(kind));
}

cJSON *view_track(const struct view *view)
{
    const double now_s = clock_now_s();
    cJSON *json = cJSON_CreateArray();
    bool complete = json;
    for (size_t i = 1; complete && i <= VIEW_TRACK_POINTS; i++) {
        const struct track_point *point = &view->track[(track_index(now_s) + i) % VIEW_TRACK_POINTS];
        const double age_s = hundredths(now_s - point->time_s);
        if (age_s >= VIEW_TRACK_S - 1.0 / VIEW_TRACK_STEPS_PER_S)
            continue;
        complete = !point->talker.id || add_row(json, view, age_s, &point->talker, "talker");
        for (size_t k = 0; complete && k < point->source_count; k++)
            complete = add_row(json, view, age_s, &point->sources[k], source_kind_name(point->sources[k].kind));
    }
    return if_complete(json, complete);
}
