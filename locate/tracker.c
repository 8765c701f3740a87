#include "locate/tracker.h"

#include "locate/locator.h"
#include "locate/tracks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The time from one look at the longer span to the next, and between those that use all cues and all temperatures. */
static const double REVIEW_S = 0.29, THOROUGH_S = 0.89;

/* Nats for one place that was known beforehand, or against it. */
static const double LEAST_SUPPORT = 3;

static const double PAUSE_DB = 10; /* under the longer span: a pause in speech, and no other source */
static const double LOST_S = 30;   /* of speech, in which there was hardly an answer */
static const double ANSWER_WORTH = 10;

struct tracker {
    const struct model *model;
    struct locator *locator;
    struct tracks tracks;
    struct scene lasting; /* of the longer span */
    double now_s;         /* by the stream */
    double changed_s;     /* when the sources last changed: the longer span starts here */
    double estimated_s, reviewed_s, thorough_s;
    double unanswered_s; /* of speech */
    float profile[CUE_PROFILE_SECTORS];
};

struct tracker *tracker_create(const struct model *model, struct error *err)
{
    struct tracker *tracker = NEW(struct tracker, 1, err);
    if (!tracker)
        return NULL;
    tracker->model = model;
    tracker->locator = locator_create(model, true, err);
    if (tracker->locator)
        return tracker;
    free(tracker);
    return NULL;
}

void tracker_destroy(struct tracker *tracker)
{
    if (tracker)
        locator_destroy(tracker->locator);
    free(tracker);
}

void tracker_restart(struct tracker *tracker, double source_rate_hz, int channels)
{
    locator_restart(tracker->locator, source_rate_hz, channels);
    tracks_forget(&tracker->tracks);
    tracker->lasting = (struct scene){0};
    tracker->changed_s = tracker->estimated_s = tracker->reviewed_s = tracker->now_s;
    tracker->thorough_s = tracker->now_s - THOROUGH_S;
}

void tracker_feed(struct tracker *tracker, const float *samples, size_t frames)
{
    locator_feed(tracker->locator, samples, frames);
    tracker->now_s += (double)frames / CUE_RATE_HZ;
}

/* Looks at the longer span. Between the reviews that ask costly cues, what those found is kept. */
static void review(struct tracker *tracker)
{
    const bool thorough = tracker->now_s - tracker->thorough_s >= THOROUGH_S;
    const struct scene earlier = tracker->lasting;
    const bool worth_cost = !earlier.faint || earlier.kind != KIND_STEADY || earlier.count;
    const struct inquiry inquiry = {tracker->now_s - tracker->changed_s, thorough, thorough && worth_cost,
                                    .earlier = &earlier};
    locator_detect(tracker->locator, &inquiry, &tracker->lasting);
    for (size_t i = 0; !thorough && i < earlier.count; i++)
        if (earlier.detections[i].cue->costly)
            scene_add(&tracker->lasting, &earlier.detections[i]);
    tracker->reviewed_s = tracker->now_s;
    if (thorough)
        tracker->thorough_s = tracker->now_s;
}

/* Adds the longer span's sources that the brief one bears out. Returns whether it speaks against them all. */
static bool add_supported(struct tracker *tracker, struct scene *brief)
{
    size_t opposed = 0;
    for (size_t i = 0; i < tracker->lasting.count; i++) {
        const struct detection *lasting = &tracker->lasting.detections[i];
        const struct detection *same = scene_find(brief, &lasting->peak);
        struct detection now;
        if ((same && !detection_is_ambiguous(same)) || !locator_revisit(tracker->locator, 0, lasting, brief, &now))
            continue;
        opposed += now.peak.log_odds < -LEAST_SUPPORT;
        if (now.peak.log_odds >= LEAST_SUPPORT && detection_agrees(lasting, &now.peak))
            scene_add(brief, detection_is_ambiguous(lasting) ? lasting : &now);
    }
    return opposed && opposed == tracker->lasting.count;
}

static void count_unanswered(struct tracker *tracker, const struct scene *brief)
{
    const double step_s = tracker->now_s - tracker->estimated_s;
    if (brief->kind == KIND_SPEECH && !brief->faint)
        tracker->unanswered_s += scene_is_explained(brief) ? -ANSWER_WORTH * step_s : step_s;
    tracker->unanswered_s = fmin(fmax(tracker->unanswered_s, 0), 1.5 * LOST_S);
    tracker->estimated_s = tracker->now_s;
}

struct estimate tracker_estimate(struct tracker *tracker, const struct frame *frame)
{
    if (tracker->now_s - tracker->reviewed_s >= REVIEW_S)
        review(tracker);
    struct scene brief;
    memset(tracker->profile, 0, sizeof tracker->profile);
    locator_detect(tracker->locator, &(struct inquiry){.profile = tracker->profile}, &brief);
    const bool pause = brief.level_dbfs < tracker->lasting.level_dbfs - PAUSE_DB;
    if (add_supported(tracker, &brief) && !pause) {
        tracker->changed_s = tracker->now_s - tracker->lasting.detections[0].cue->brief_s;
        tracker->lasting.count = 0;
    }
    count_unanswered(tracker, &brief);
    tracks_update(&tracker->tracks, tracker->now_s, &brief, &tracker->lasting);
    const struct estimate estimate = scene_estimate(&brief, tracker->model, frame);
    if (estimate.status == ESTIMATE_SILENT)
        memset(tracker->profile, 0, sizeof tracker->profile);
    return estimate;
}

const float *tracker_profile(const struct tracker *tracker)
{
    return tracker->profile;
}

bool tracker_is_lost(const struct tracker *tracker)
{
    return tracker->unanswered_s >= LOST_S;
}
