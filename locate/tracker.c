#include "locate/tracker.h"

#include "core/angle.h"
#include "locate/locator.h"
#include "locate/motion.h"

#include <stdlib.h>
#include <string.h>

enum {
    MEMORY_HOPS = 48, /* 2.3 s */
    RECENT_HOPS = 4,  /* their windows cover 0.34 s */
    FEWEST_HOPS = 2,
    THOROUGH_EVERY = 4, /* estimates without an answer, between searches through all temperatures */
};

/* The recent sound is heard as of its middle. */
static const double LAG_S = (SPECTRUM_WINDOW_FRAMES + (RECENT_HOPS - 1) * SPECTRUM_HOP_FRAMES) / 2. / SPECTRUM_RATE_HZ;

static const double LEAST_SUPPORT = 3; /* nats for one place; a stranger has tens against */
static const double MOVED_SIGMAS = 2.5;
static const double PAUSE_DB = 10; /* under the remembered sound: a pause in speech, and no other source */

struct tracker {
    struct locator *locator;
    struct analyser *analyser;
    struct spectrum_sum hops[MEMORY_HOPS + 1]; /* a ring; the one after the newest is being filled */
    size_t filling, remembered;
    struct spectrum_sum memory, recent;
    double stretch; /* of the last answer */
    size_t misses;
    double clock_s; /* of the stream */
    struct motion motion;
    bool searched;
};

struct tracker *tracker_create(const struct model *model, double source_rate_hz, struct error *err)
{
    struct tracker *tracker = NEW(struct tracker, 1, err);
    if (!tracker)
        return NULL;
    tracker->locator = locator_create(model, err);
    tracker->analyser = tracker->locator ? analyser_create(err) : NULL;
    if (!tracker->analyser) {
        tracker_destroy(tracker);
        return NULL;
    }
    tracker->locator->bandwidth_hz = spectrum_bandwidth_hz(source_rate_hz);
    tracker_forget(tracker);
    return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    locator_destroy(tracker->locator);
    analyser_destroy(tracker->analyser);
    free(tracker);
}

void tracker_forget(struct tracker *tracker)
{
    analyser_finish(tracker->analyser, NULL);
    tracker->hops[tracker->filling] = (struct spectrum_sum){0};
    tracker->remembered = 0;
    tracker->motion = (struct motion){0};
}

void tracker_feed(struct tracker *tracker, const float *samples, size_t frames)
{
    for (size_t at = 0, count; at < frames; at += count) {
        const size_t wanted = analyser_wanted_frames(tracker->analyser);
        count = MIN(frames - at, wanted);
        analyser_feed(tracker->analyser, samples + at, count, &tracker->hops[tracker->filling]);
        if (count == wanted) {
            tracker->filling = (tracker->filling + 1) % COUNT_OF(tracker->hops);
            tracker->hops[tracker->filling] = (struct spectrum_sum){0};
            tracker->remembered = MIN(tracker->remembered + 1, MEMORY_HOPS);
        }
    }
    tracker->clock_s += (double)frames / TRACKER_RATE_HZ;
}

static void sum_up(struct tracker *tracker)
{
    tracker->memory = (struct spectrum_sum){0};
    for (size_t age = 1; age <= tracker->remembered; age++) {
        spectrum_sum_add(&tracker->memory,
                         &tracker->hops[(tracker->filling + COUNT_OF(tracker->hops) - age) % COUNT_OF(tracker->hops)]);
        if (age == MIN(RECENT_HOPS, tracker->remembered))
            tracker->recent = tracker->memory;
    }
}

static bool has_answer(const struct sighting *sighting)
{
    return sighting->estimate.candidate_count > 0;
}

static struct sighting look(struct tracker *tracker, const struct spectrum_sum *sound, bool thorough)
{
    const struct sighting sighting = locator_locate(tracker->locator, sound, tracker->stretch, thorough);
    if (has_answer(&sighting))
        tracker->stretch = sighting.stretch;
    return sighting;
}

/* Notes where the recent sound came from. If the source turns out to be moving, brings the estimate up to now. */
static bool follow_motion(struct tracker *tracker, const struct peak *recent, struct estimate *estimate)
{
    const struct model *model = tracker->locator->model;
    const double heard_s = tracker->clock_s - spectrum_sum_seconds(&tracker->hops[tracker->filling]) - LAG_S;
    motion_add(&tracker->motion, (struct fix){heard_s, recent->azimuth_deg, peak_noise_deg(model, recent)});
    const struct drift drift = motion_predict(&tracker->motion, tracker->clock_s);
    struct candidate *answer = &estimate->candidates[0];
    if (drift.turning)
        answer->azimuth_deg = angle_from(model->header->lowest_label_deg, recent->azimuth_deg + drift.advance_deg);
    answer->sigma_deg = hypot(answer->sigma_deg, drift.sigma_deg);
    return drift.turning;
}

/* Starts afresh from the recent sound. */
static struct estimate let_go(struct tracker *tracker, struct sighting recent)
{
    tracker->remembered = MIN(tracker->remembered, RECENT_HOPS);
    if (recent.estimate.status == ESTIMATE_OK)
        follow_motion(tracker, &recent.peak, &recent.estimate);
    return recent.estimate;
}

/* The remembered sound has a direction; it is reported only if the recent sound comes from there too. */
static struct estimate confirm(struct tracker *tracker, const struct sighting *remembered)
{
    const struct model *model = tracker->locator->model;
    const struct peak now = locator_revisit(tracker->locator, &tracker->recent, remembered);
    const double moved_deg = fabs(angle_turn(remembered->peak.azimuth_deg, now.azimuth_deg));
    const bool supported = now.evidence >= LEAST_SUPPORT;
    if (supported && moved_deg <= MOVED_SIGMAS * peak_noise_deg(model, &now)) {
        struct estimate estimate = remembered->estimate;
        estimate.candidates[0].sigma_deg = hypot(estimate.candidates[0].sigma_deg, moved_deg / 2);
        if (estimate.status == ESTIMATE_OK && follow_motion(tracker, &now, &estimate))
            tracker->remembered = RECENT_HOPS;
        return estimate;
    }
    const struct sighting fresh = look(tracker, &tracker->recent, false);
    const bool pause = spectrum_sum_level_dbfs(&tracker->recent) < spectrum_sum_level_dbfs(&tracker->memory) - PAUSE_DB;
    return has_answer(&fresh) || (!supported && !pause) ? let_go(tracker, fresh) : fresh.estimate;
}

static struct estimate track(struct tracker *tracker)
{
    /* In silence, or among strangers, the costlier searches take turns. */
    const size_t turn = tracker->misses++ % THOROUGH_EVERY;
    const struct sighting remembered = look(tracker, &tracker->memory, turn == 0);
    if (tracker->remembered <= RECENT_HOPS)
        return let_go(tracker, remembered);
    if (has_answer(&remembered))
        return confirm(tracker, &remembered);
    struct estimate estimate = estimate_blank(ESTIMATE_SILENT, remembered.estimate.model_id);
    if (locator_is_faint(tracker->locator, &tracker->recent))
        return estimate;
    const struct sighting fresh = look(tracker, &tracker->recent, turn == THOROUGH_EVERY / 2);
    return has_answer(&fresh) ? let_go(tracker, fresh) : fresh.estimate;
}

struct estimate tracker_estimate(struct tracker *tracker)
{
    tracker->searched = tracker->remembered >= FEWEST_HOPS;
    if (!tracker->searched)
        return estimate_blank(ESTIMATE_UNKNOWN, tracker->locator->model->id);
    sum_up(tracker);
    struct estimate estimate = track(tracker);
    estimate.level_dbfs = spectrum_sum_level_dbfs(&tracker->recent);
    tracker->searched = estimate.status != ESTIMATE_SILENT;
    if (estimate.status == ESTIMATE_OK)
        tracker->misses = 1;
    return estimate;
}

void tracker_likelihood(const struct tracker *tracker, float *shares, size_t count)
{
    if (tracker->searched)
        search_profile(tracker->locator->search, shares, count);
    else
        memset(shares, 0, count * sizeof *shares);
}
