/* What the page knows of the service, and the JSON that tells it. The builders return NULL if out of memory. */
#ifndef SERVE_PAGE_VIEW_H
#define SERVE_PAGE_VIEW_H

#include "serve/health.h"
#include "serve/reading.h"

enum { VIEW_TRACK_S = 60, VIEW_TRACK_STEPS_PER_S = 10, VIEW_TRACK_POINTS = VIEW_TRACK_S * VIEW_TRACK_STEPS_PER_S };

/* Start from zeroes, with frame and health set. */
struct view {
    struct frame frame;
    const struct health *health;
    struct reading reading;
    struct line line; /* without its newline */
    double updated_s;
    struct track_point {
        double time_s;
        size_t source_count;
        struct sound_source sources[CUE_MOST_SOURCES], talker;
    } track[VIEW_TRACK_POINTS]; /* a ring, indexed by time */
};

void view_update(struct view *view, const struct reading *reading, const struct line *line);

/* Whether the latest line is recent enough to pass for the present. */
bool view_is_fresh(const struct view *view);
bool view_is_healthy(const struct view *view);

/* {healthy, status, seq, conditions} */
cJSON *view_health(const struct view *view);

/* {line, likelihood, conditions, frame}. The likelihood is in percent for each degree of the robot's frame
 * from 0; the frame has lowest_deg, where its 360 degrees begin, and the ignored sectors as [from_deg, width_deg]. */
cJSON *view_now(const struct view *view);

/* The last minute's sources as [age_s, azimuth_deg, id, distance_m or null, kind], oldest first. The talker has
 * rows of its own, whose kind is "talker". */
cJSON *view_track(const struct view *view);

#endif
