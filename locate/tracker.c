#include "locate/tracker.h"

#include "core/angle.h"
#include "core/memory.h"

#include <string.h>

/* The prior odds that a fix is of a source that has paused, or of a new one, beside one that was just sounding. */
#define PAUSING_ODDS 0.2
#define NEW_ODDS 0.01
#define LEAST_PROBABILITY 0.3 /* of a fix that moves a track */
#define CROWDED_SHARE 0.07    /* of its worth, for a fix that may be a blend of two who are crossing */
#define MOVING_BIASES 0.5

/* A fix speaks for its track by its log odds, less those of a usual stray, within two bounds. A track needs about two
 * good fixes to be believed, and one to be believed again after a pause. */
#define STRAY_LOG_ODDS 0.3
#define MOST_NATS 5.0
#define BIRTH_LOG_ODDS (-4.9)
#define RETURN_LOG_ODDS (-3.0)
#define SUREST_LOG_ODDS 25.0

#define LONGEST_TRIAL_S 1.0 /* of silence, for a track that is not yet believed */
#define REST_AFTER_S 1.5
#define LONGEST_PAUSE_S 600.0
#define TRAIT_MEMORY_S 1.0
#define SUPPORT_MEMORY 0.98    /* for each step: 1.6 s */
#define STEADINESS_MEMORY 0.99 /* 3 s */
#define LEAST_STEADINESS 1.5
#define LEAST_SUDDEN_SHARE 0.25 /* of the support of a talker or a keyboard, even in noise */

#define ONE_PLACE_BIASES 3.0 /* within which two tracks are one, */
#define ONE_SPEED_DEG_S 5.0  /* if their speeds are as near as this */
#define SCATTER_SHARE 0.85
#define WIDEST_BIAS_DEG 90.0
#define FASTEST_TURN_DEG_S 300.0
#define SPEECH_SHARE 0.3 /* of a source's time, from which it is a talker who also makes other sounds */

static double probability_of(double log_odds)
{
    return 1 / (1 + exp(-log_odds));
}

static double apart_deg(const struct track *track, double time_s, double azimuth_deg)
{
    return fabs(angle_turn(motion_predict_mean(&track->motion, time_s).azimuth_deg, azimuth_deg));
}

/* In a whole sound, all sources count as sounding at once. */
static bool is_current(const struct tracker *tracker, const struct track *track, double now_s)
{
    return tracker->whole ? track->serial : track_is_sounding(track, now_s);
}

static struct measurement measurement_of(const struct fix *fix, double now_s)
{
    return (struct measurement){now_s - fix->age_s, fix->timing_s, fix->azimuth_deg, fix->noise_deg,
                                MOVING_BIASES * fmin(fix->traits.bias_deg, fix->noise_deg)};
}

/* The same fix, from the side of its mirror image. */
static struct fix mirrored(struct fix fix)
{
    const double azimuth_deg = fix.azimuth_deg;
    fix.azimuth_deg = fix.mirror_deg;
    fix.mirror_deg = azimuth_deg;
    fix.mirror_probability = 1 - fix.mirror_probability;
    return fix;
}

/* Its prior odds times its density, per degree. */
static double weigh_track(const struct track *track, const struct fix *fix, double now_s)
{
    const double pause_s = now_s - track->sounding_until_s;
    const double odds = pause_s <= 0 ? 1 : PAUSING_ODDS / sqrt(1 + pause_s);
    const double exists = track->id ? 1 : probability_of(track->log_odds - RETURN_LOG_ODDS);
    const double alike = fix->sudden ? (track->sudden_support + 1) / (track->support + 1) : 1;
    return odds * exists * alike * (1 - fix->mirror_probability) *
           motion_likelihood(&track->motion, measurement_of(fix, now_s));
}

static void blend(double *mean, double value, double share)
{
    *mean = isnan(*mean) ? value : isnan(value) ? *mean : *mean + share * (value - *mean);
}

static void blend_traits(struct track *track, const struct fix *fix, double heard_s, double weight)
{
    const double share = weight / (track->weight += weight);
    struct fix_traits *traits = &track->traits;
    blend(&traits->bias_deg, fmin(fix->traits.bias_deg, WIDEST_BIAS_DEG), share);
    blend(&track->scatter_deg, apart_deg(track, heard_s, fix->azimuth_deg), share);
    blend(&track->noise_deg, fix->noise_deg, share);
    blend(&traits->resolution_deg, fix->traits.resolution_deg, share);
    blend(&traits->reach_deg, fix->traits.reach_deg, share);
    blend(&traits->level_part, fix->traits.level_part, share);
    blend(&traits->up_part, fix->traits.up_part, share);
    blend(&traits->fit, fix->traits.fit, share);
    blend(&traits->stretch, fix->traits.stretch, share);
    blend(&traits->distance_m, fix->traits.distance_m, share);
    blend(&track->mirror_probability, fix->mirror_probability, share);
    if (fix->mirror_probability > 0)
        track->mirror_turn_deg += share * fix->mirror_probability / track->mirror_probability *
                                  angle_turn(track->mirror_turn_deg, fix->mirror_deg - fix->azimuth_deg);
    track->cue = fix->cue;
}

/* The fix is the track's with this probability. */
static void credit(struct tracker *tracker, struct track *track, const struct fix *fix, double probability,
                   double now_s)
{
    const double nats = fmin(fmax(fix->log_odds - STRAY_LOG_ODDS, -STRAY_LOG_ODDS), MOST_NATS);
    track->log_odds = fmin(track->log_odds + fix->worth * nats, tracker->whole ? INFINITY : SUREST_LOG_ODDS);
    if (!tracker->whole)
        track->weight *= exp((track->heard_s - now_s) / TRAIT_MEMORY_S);
    const double precision =
        probability * probability_of(fix->log_odds) * fix->news / (fix->noise_deg * fix->noise_deg);
    blend_traits(track, fix, now_s - fix->age_s, precision + 1e-12);
    track->support += fix->worth * fmax(nats, 0);
    track->sudden_support += fix->sudden * fix->worth * fmax(nats, 0);
    track->steadiness += fix->steady * probability_of(fix->log_odds - MOST_NATS);
    if (fix->log_odds > 0) {
        track->heard_s = now_s;
        track->sounding_until_s = fmax(track->sounding_until_s, now_s + fix->hold_s);
    }
}

/* The least worth keeping: an empty place, else a track on trial, else the one that has least to show. */
static double worth_of(const struct tracker *tracker, const struct track *track, double now_s)
{
    if (!track->serial)
        return -INFINITY;
    return !track->id || tracker->whole
               ? track->log_odds
               : SUREST_LOG_ODDS + (1 + track->kind_s[KIND_SPEECH]) / (1 + now_s - track->heard_s);
}

static struct track *start_track(struct tracker *tracker, const struct fix *fix, bool on_device, double now_s)
{
    struct track *place = tracker->tracks;
    for (struct track *track = tracker->tracks; track < tracker->tracks + MOST_TRACKS; track++)
        place = worth_of(tracker, track, now_s) < worth_of(tracker, place, now_s) ? track : place;
    *place =
        (struct track){++tracker->last_serial,     .motion = motion_start(measurement_of(fix, now_s), !tracker->whole),
                       .log_odds = BIRTH_LOG_ODDS, .first_s = now_s,
                       .heard_s = now_s,           .on_device = on_device,
                       .traits = fix->traits};
    place->traits.bias_deg = 0;
    credit(tracker, place, fix, 1, now_s);
    return place;
}

struct track *tracker_add(struct tracker *tracker, double now_s, const struct fix *fix, bool on_device)
{
    struct track *best = NULL;
    struct fix sides[] = {*fix, mirrored(*fix)}, *side = sides;
    double most = 0, total = 0;
    size_t near = 0;
    for (struct track *track = tracker->tracks; track < tracker->tracks + MOST_TRACKS; track++) {
        if (!track->serial || track->on_device != on_device)
            continue;
        for (size_t i = 0; i < (fix->mirror_probability > AMBIGUOUS_PROBABILITY ? 2 : 1); i++) {
            const double weight = weigh_track(track, &sides[i], now_s);
            total += weight;
            if (weight > most) {
                most = weight;
                best = track;
                side = &sides[i];
            }
        }
        near += track->id && !track->motion.is_fixed &&
                apart_deg(track, now_s, fix->azimuth_deg) < fix->traits.resolution_deg;
    }
    const double stray = exp(-fix->log_odds) / 360, fresh = NEW_ODDS / 360;
    if (most > fresh) {
        const double probability = most / (total + stray + fresh);
        if (probability > LEAST_PROBABILITY)
            motion_update(&best->motion, measurement_of(side, now_s),
                          probability * probability * fix->news * (near > 1 ? CROWDED_SHARE : 1));
        credit(tracker, best, side, probability, now_s);
        return best;
    }
    return fix->log_odds > STRAY_LOG_ODDS ? start_track(tracker, fix, on_device, now_s) : NULL;
}

/* Two that stand in one place are one. Two that cross are not, since their speeds differ. */
static bool are_one(const struct tracker *tracker, const struct track *one, const struct track *other, double now_s)
{
    const struct position a = motion_predict_mean(&one->motion, now_s), b = motion_predict_mean(&other->motion, now_s);
    const double blur_deg = ONE_PLACE_BIASES * hypot(fmin(one->traits.bias_deg, 3), fmin(other->traits.bias_deg, 3));
    return is_current(tracker, one, now_s) && is_current(tracker, other, now_s) && one->on_device == other->on_device &&
           fabs(angle_turn(a.azimuth_deg, b.azimuth_deg)) < blur_deg &&
           fabs(a.speed_deg_s - b.speed_deg_s) < ONE_SPEED_DEG_S;
}

/* The surer one takes the other's place as a measurement, and the older id. */
static void merge(struct track *one, struct track *other, double now_s)
{
    struct track *kept = one->log_odds > other->log_odds ? one : other, *lost = kept == one ? other : one;
    const struct position place = motion_predict(&lost->motion, now_s);
    motion_update(&kept->motion, (struct measurement){now_s, .azimuth_deg = place.azimuth_deg, place.sigma_deg}, 1);
    kept->id = kept->id && lost->id ? MIN(kept->id, lost->id) : kept->id + lost->id;
    kept->log_odds += fmax(lost->log_odds - BIRTH_LOG_ODDS, 0);
    for (size_t kind = 0; kind < SOURCE_KINDS; kind++)
        kept->kind_s[kind] += lost->kind_s[kind];
    lost->serial = 0;
}

/* An echo may give fix after fix, but it has next to none of the sound's power. */
bool track_is_believed(const struct track *track)
{
    return fmin(track->log_odds, SUREST_LOG_ODDS) * sqrt(track->prominence) > 1;
}

bool track_is_steady(const struct track *track)
{
    return track->steadiness > LEAST_STEADINESS && track->sudden_support < track->support / 2;
}

double track_steady_probability(const struct track *track)
{
    return track_is_steady(track)
               ? 1
               : fmax(1 - (track->sudden_support + 1) / (LEAST_SUDDEN_SHARE * track->support + 1), 0);
}

/* Whether it may be made of the worst fixes of a neighbour that is far better heard. */
static bool is_overshadowed(const struct tracker *tracker, const struct track *track, double now_s)
{
    const double azimuth_deg = motion_predict_mean(&track->motion, now_s).azimuth_deg;
    for (const struct track *other = tracker->tracks; other < tracker->tracks + MOST_TRACKS; other++)
        if (is_current(tracker, other, now_s) && other->support > 2 * track->support &&
            track_is_steady(other) == track_is_steady(track) &&
            apart_deg(other, now_s, azimuth_deg) < fmax(track->traits.resolution_deg, other->traits.resolution_deg))
            return true;
    return false;
}

/* After a pause it keeps its id, but must be borne out again, or any echo from its place would wake it. */
static void grow_older(struct track *track, double now_s)
{
    const double pause_s = now_s - track->heard_s;
    track->support *= SUPPORT_MEMORY;
    track->sudden_support *= SUPPORT_MEMORY;
    track->prominence *= pause_s > REST_AFTER_S ? 0 : track_is_sounding(track, now_s) ? SUPPORT_MEMORY : 1;
    if (track->id && !track_is_sounding(track, now_s))
        motion_rest(&track->motion, now_s);
    if (track->id)
        track->log_odds = pause_s > REST_AFTER_S ? RETURN_LOG_ODDS : fmax(track->log_odds, RETURN_LOG_ODDS);
    if (pause_s > (track->id ? LONGEST_PAUSE_S : LONGEST_TRIAL_S))
        track->serial = 0;
}

void tracker_tidy(struct tracker *tracker, double now_s)
{
    double most_share = 1e-9;
    for (const struct track *track = tracker->tracks; track < tracker->tracks + MOST_TRACKS; track++)
        most_share = track->serial ? fmax(track->power_share, most_share) : most_share;
    for (struct track *track = tracker->tracks; track < tracker->tracks + MOST_TRACKS; track++) {
        if (!track->serial)
            continue;
        track->steadiness *= STEADINESS_MEMORY;
        if (tracker->whole)
            track->prominence = 0;
        else
            grow_older(track, now_s);
        if (is_current(tracker, track, now_s) && !is_overshadowed(tracker, track, now_s))
            track->prominence = fmax(track->power_share / most_share, track->prominence);
        if (!track->id && track_is_believed(track))
            track->id = ++tracker->last_id;
        if (track->log_odds < 1.5 * BIRTH_LOG_ODDS)
            track->serial = 0;
        for (struct track *other = tracker->tracks; other < track && track->serial; other++)
            if (other->serial && fmax(track->heard_s, other->heard_s) == now_s && are_one(tracker, track, other, now_s))
                merge(track, other, now_s);
    }
}

void tracker_forget(struct tracker *tracker)
{
    memset(tracker->tracks, 0, sizeof tracker->tracks);
}

double track_bias_deg(const struct track *track)
{
    return fmax(track->traits.bias_deg, SCATTER_SHARE * track->scatter_deg);
}

/* A new source that has taken over since this one was last heard may be this one, after a sudden turn of the head. */
struct position tracker_position(const struct tracker *tracker, const struct track *track, double now_s)
{
    struct position position = motion_predict(&track->motion, now_s);
    for (const struct track *other = tracker->tracks; other < tracker->tracks + MOST_TRACKS; other++) {
        if (tracker->whole || !other->serial || other->first_s <= track->heard_s || !track_is_sounding(track, now_s))
            continue;
        const double turn_deg = apart_deg(other, now_s, position.azimuth_deg);
        if (turn_deg < FASTEST_TURN_DEG_S * (now_s - track->motion.time_s))
            position.sigma_deg = fmax(position.sigma_deg, turn_deg / 2);
    }
    return position;
}

enum source_kind track_kind(const struct track *track)
{
    const double *kind_s = track->kind_s;
    if (kind_s[KIND_SPEECH] > SPEECH_SHARE * (kind_s[KIND_SPEECH] + kind_s[KIND_TRANSIENT] + kind_s[KIND_STEADY]))
        return KIND_SPEECH;
    return kind_s[KIND_TRANSIENT] > kind_s[KIND_STEADY] ? KIND_TRANSIENT : KIND_STEADY;
}
