#include "locate/recording.h"

#include "locate/intake.h"
#include "locate/locator.h"
#include "locate/tracker.h"

#include <math.h>
#include <stdlib.h>

/* Tracks need a steady supply of fixes, so the tracker is asked this often however few estimates are reported. */
static const double LONGEST_TICK_S = 0.125;

struct recordings {
    const struct model *model;
    uint64_t channels;
    struct frame frame;
    struct locator *locator; /* for whole files; made when the first one comes */
};

struct recordings *recordings_create(const struct model *model, uint64_t channels, struct frame frame,
                                     struct error *err)
{
    struct recordings *recordings = NEW(struct recordings, 1, err);
    if (recordings)
        *recordings = (struct recordings){model, channels, frame, NULL};
    return recordings;
}

void recordings_destroy(struct recordings *recordings)
{
    if (recordings)
        locator_destroy(recordings->locator);
    free(recordings);
}

static bool open_intake(const struct recordings *recordings, const char *path, struct intake *intake, struct error *err)
{
    return intake_open(intake, path, recordings->model->calibration.header->layout, recordings->channels, err);
}

static bool hear_whole(struct locator *locator, struct intake *intake, struct error *err)
{
    locator_restart(locator, intake->rate_hz, intake->picker.channels);
    struct sound block;
    bool done;
    while ((done = intake_next(intake, &block, err)) && block.frames)
        locator_feed(locator, block.samples, block.frames);
    locator_finish(locator);
    return done && intake_check_length(intake, LIMIT_SHORTEST_MS / 1e3, err);
}

static bool locate_whole(struct recordings *recordings, struct intake *intake, struct estimate *estimate,
                         struct error *err)
{
    if (!recordings->locator && !(recordings->locator = locator_create(recordings->model, false, err)))
        return false;
    if (!hear_whole(recordings->locator, intake, err))
        return false;
    struct scene scene;
    locator_detect(recordings->locator, &(struct inquiry){INFINITY, .thorough = true, .with_costly_cues = true},
                   &scene);
    *estimate = scene_estimate(&scene, recordings->model, &recordings->frame);
    return true;
}

bool recordings_locate(struct recordings *recordings, const char *path, struct estimate *estimate, struct error *err)
{
    struct intake intake;
    const bool located =
        open_intake(recordings, path, &intake, err) && locate_whole(recordings, &intake, estimate, err);
    intake_close(&intake);
    return located;
}

bool recordings_locate_sound(struct recordings *recordings, const char *name, struct sound sound,
                             struct estimate *estimate, struct error *err)
{
    struct intake intake;
    const bool located = intake_open_sound(&intake, name, sound, recordings->model->calibration.header->layout,
                                           recordings->channels, err) &&
                         locate_whole(recordings, &intake, estimate, err);
    intake_close(&intake);
    return located;
}

struct following {
    struct tracker *tracker;
    const struct frame *frame;
    size_t ticks, ticks_per_report, frames;
    double tick_s;
    track_visitor *visit;
    void *context;
};

static bool follow_block(struct following *following, struct sound block, struct error *err)
{
    for (size_t at = 0, count; at < block.frames; at += count) {
        const double due_s = (double)(following->ticks + 1) * following->tick_s;
        const size_t due = (size_t)llround(due_s * CUE_RATE_HZ);
        count = MIN(block.frames - at, due - following->frames);
        tracker_feed(following->tracker, block.samples + at * (size_t)block.channels, count);
        if ((following->frames += count) < due)
            break;
        const struct estimate estimate = tracker_estimate(following->tracker, following->frame);
        if (++following->ticks % following->ticks_per_report == 0 &&
            !following->visit(following->context, due_s, &estimate, err))
            return false;
    }
    return true;
}

static bool follow(struct following *following, struct intake *intake, struct error *err)
{
    tracker_restart(following->tracker, intake->rate_hz, intake->picker.channels);
    struct sound block;
    bool done = true;
    while (done && (done = intake_next(intake, &block, err)) && block.frames)
        done = follow_block(following, block, err);
    return done;
}

bool recordings_track(struct recordings *recordings, const char *path, double every_s, track_visitor *visit,
                      void *context, struct error *err)
{
    const double ticks = ceil(every_s / LONGEST_TICK_S);
    struct following following = {.frame = &recordings->frame,
                                  .ticks_per_report = (size_t)ticks,
                                  .tick_s = every_s / ticks,
                                  .visit = visit,
                                  .context = context};
    struct intake intake;
    const bool done = open_intake(recordings, path, &intake, err) &&
                      (following.tracker = tracker_create(recordings->model, err)) != NULL &&
                      follow(&following, &intake, err) && intake_check_length(&intake, every_s, err);
    tracker_destroy(following.tracker);
    intake_close(&intake);
    return done;
}
