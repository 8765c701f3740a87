#include "locate/tracks.h"

#include "core/angle.h"

#include <string.h>

static const double LONGEST_PAUSE_S = 60;
static const double SOUNDING_S = 0.35; /* since a track was heard, for it not to count as pausing */
static const double KIND_MEMORY_S = 2; /* of sound */

/* The prior odds that a detection is of a source that was just sounding, of one that has paused for up to a second, or
 * of a new one. After a longer pause they fall in proportion. */
static const double SOUNDING_ODDS = 1, PAUSING_ODDS = 0.2, NEW_ODDS = 0.02;
static const double OTHER_COMPONENT_ODDS = 0.05; /* that a fan's sound is taken for a talker's, or the reverse */

/* How well the time of a fix is known, as a share of its span. */
static const double STEADY_TIMING = 0.06, CHANGING_TIMING = 0.12;

static const double MOVING_BIASES = 2;

/* A wall's echo can pass for a faint source for a moment, so a track is told only once it has this much credit. */
static const double LEAST_CREDIT = 2.5;

static const double MOST_SIGMA_DEG = 8; /* past which a prediction is of no use */
static const double GOOD_FIT = 0.75;

static struct fix fix_of(const struct detection *detection, double now_s)
{
    const struct peak *peak = &detection->peak;
    const double span_s = detection->cue->brief_s;
    return (struct fix){now_s - peak->age_s,
                        span_s,
                        peak->azimuth_deg,
                        peak->noise_deg,
                        span_s * (detection->kind == KIND_STEADY ? STEADY_TIMING : CHANGING_TIMING),
                        MOVING_BIASES * peak->bias_deg};
}

/* Against the detection's being a new source. */
static double odds_of_belonging(const struct track *track, const struct detection *detection, double now_s)
{
    if (!track->id || now_s - track->heard_s > LONGEST_PAUSE_S || detection_is_ambiguous(detection))
        return 0;
    struct fix fix = fix_of(detection, now_s);
    fix.sigma_deg = peak_sigma_deg(&detection->peak);
    const double pause_s = now_s - track->heard_s;
    double odds = pause_s <= SOUNDING_S ? SOUNDING_ODDS : PAUSING_ODDS / fmax(pause_s, 1);
    if (track->component != COMPONENT_WHOLE && detection->peak.component != COMPONENT_WHOLE &&
        track->component != detection->peak.component)
        odds *= OTHER_COMPONENT_ODDS;
    return odds * fmin(track->credit / LEAST_CREDIT, 1) * motion_likelihood(&track->motion, fix) / (NEW_ODDS / 360);
}

/* The likeliest pair first, then the likeliest of the rest. A detection that is left over, although it fits a track, is
 * a fast source heard a second time within the span. Otherwise its owner stays NULL. */
static void assign(struct tracks *tracks, const struct scene *scene, double now_s, struct track **owners, bool *repeats)
{
    double odds[CUE_MOST_SOURCES][TRACKS_MOST];
    bool taken[TRACKS_MOST] = {0};
    for (size_t d = 0; d < scene->count; d++)
        for (size_t t = 0; t < TRACKS_MOST; t++)
            odds[d][t] = odds_of_belonging(&tracks->each[t], &scene->detections[d], now_s);
    for (size_t round = 0; round < scene->count; round++) {
        size_t detection = 0, track = 0;
        double best = 0;
        for (size_t d = 0; d < scene->count; d++)
            for (size_t t = 0; t < TRACKS_MOST; t++) {
                const double merit = odds[d][t] * scene->detections[d].peak.log_odds;
                if (!owners[d] && !taken[t] && odds[d][t] > 1 && merit > best) {
                    best = merit;
                    detection = d;
                    track = t;
                }
            }
        if (best == 0)
            return;
        owners[detection] = &tracks->each[track];
        taken[track] = true;
        for (size_t d = 0; d < scene->count; d++)
            repeats[d] |= odds[d][track] > 1;
    }
}

/* In a free place, or that of the track that has been silent longest. */
static struct track *start_track(struct tracks *tracks, const struct detection *detection, double now_s)
{
    struct track *place = tracks->each;
    for (struct track *track = tracks->each; place->id && track < tracks->each + TRACKS_MOST; track++)
        if (!track->id || track->heard_s < place->heard_s)
            place = track;
    *place = (struct track){now_s, .motion = motion_start(fix_of(detection, now_s)), .tally = detection->tally,
                            .id = ++tracks->last_id};
    return place;
}

static void continue_track(struct track *track, const struct detection *detection, double now_s)
{
    motion_update(&track->motion, fix_of(detection, now_s));
    tally_add(&track->tally, exp(-fmin(now_s - track->heard_s, SOUNDING_S) / KIND_MEMORY_S), detection->tally);
    track->heard_s = now_s;
}

/* Returns false if the track is too unsure to be told. */
static bool bring_up_to_now(struct track *track, const struct detection *lasting, double now_s,
                            struct detection *detection)
{
    track->component = detection->peak.component;
    track->credit += detection->peak.log_odds / detection->peak.least_log_odds + (lasting ? LEAST_CREDIT / 2 : 0);
    if (lasting && !detection_is_ambiguous(lasting)) {
        motion_settle(&track->motion, lasting->peak.azimuth_deg, lasting->peak.noise_deg);
        if (track->motion.modes[MOTION_STILL].probability > 0.5)
            detection->peak = lasting->peak;
    }
    const struct fix now = motion_predict(&track->motion, now_s);
    detection->id = track->id;
    detection->kind = tally_kind(track->tally, track->component);
    detection->candidates[0] = (struct candidate){now.azimuth_deg, hypot(now.sigma_deg, detection->peak.bias_deg), 1};
    /* A new track's sigma is wide only because its speed is not yet known, which must not make it flicker. A source
     * that raced would have been smeared, and would fit poorly. */
    const bool is_new =
        now_s - track->motion.first_s < 1.5 * detection->cue->brief_s && detection->peak.fit >= GOOD_FIT;
    return (is_new || now.sigma_deg <= MOST_SIGMA_DEG) && track->credit >= LEAST_CREDIT;
}

void tracks_update(struct tracks *tracks, double now_s, struct scene *brief, struct scene *lasting)
{
    struct track *owners[CUE_MOST_SOURCES] = {0};
    bool repeats[CUE_MOST_SOURCES] = {0};
    assign(tracks, brief, now_s, owners, repeats);
    for (size_t d = 0; d < brief->count; d++)
        if (owners[d])
            continue_track(owners[d], &brief->detections[d], now_s);
    size_t kept = 0;
    for (size_t d = 0; d < brief->count; d++) {
        struct detection detection = brief->detections[d];
        if (!owners[d] && repeats[d])
            continue;
        if (!owners[d] && !detection_is_ambiguous(&detection))
            owners[d] = start_track(tracks, &detection, now_s);
        if (!owners[d] || bring_up_to_now(owners[d], scene_find(lasting, &detection.peak), now_s, &detection))
            brief->detections[kept++] = detection;
    }
    brief->count = kept;
}

void tracks_forget(struct tracks *tracks)
{
    memset(tracks->each, 0, sizeof tracks->each);
}
