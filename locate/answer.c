/* What the engine makes of its tracks: which are to be told, in what order, and with what message. */
#include "core/angle.h"
#include "locate/engine_state.h"

#include <stdio.h>

static const double FAINT_DB = 20;        /* under the calibration's takes */
static const double OVER_FLOOR_DB = 6;    /* under which sound is faint, where there was no calibration */
static const double MOST_SCATTER_DEG = 5; /* of the fixes of a track that is told, beyond their noise */
static const double MOST_MOTION_DEG = 10; /* of its own sigma, once its speed could be known */
static const double NEW_TRACK_S = 0.5;
static const double ECHO_SUPPORTS = 3; /* a source has at least so many times the support of its echo */

static double level_dbfs(const struct engine *engine)
{
    const size_t hops = MIN(engine->hops, LEVEL_HOPS);
    double power = engine->config.whole ? engine->summed_power / (double)MAX(engine->hops, 1) : 0;
    for (size_t age = 0; !engine->config.whole && age < hops; age++)
        power += engine->power[(engine->hops - 1 - age) % FLOOR_HOPS] / (double)hops;
    return 10 * log10(fmax(power, 1e-20));
}

bool engine_is_faint(const struct engine *engine)
{
    const double take_dbfs = engine->config.model->calibration.header->take_level_dbfs;
    if (isfinite(take_dbfs))
        return level_dbfs(engine) < take_dbfs - FAINT_DB;
    float floor = INFINITY;
    for (size_t i = 0; i < MIN(engine->hops, FLOOR_HOPS); i++)
        floor = smaller(engine->power[i], floor);
    return level_dbfs(engine) < 10 * log10f(floor + 1e-20F) + OVER_FLOOR_DB;
}

static bool is_ignored(const struct engine *engine, const struct track *track, double yaw_deg)
{
    const struct frame *frame = &engine->config.settings.frame;
    const double azimuth_deg = motion_predict_mean(&track->motion, engine_time_s(engine)).azimuth_deg - yaw_deg;
    const bool here = frame_ignores(frame, azimuth_deg);
    if (track->on_device || track->mirror_probability <= AMBIGUOUS_PROBABILITY)
        return here || track->on_device;
    /* A steady sound that may be in an ignored sector is taken to be the fan that the user meant. */
    const bool there = frame_ignores(frame, azimuth_deg + track->mirror_turn_deg);
    return (here && there) || ((here || there) && track_kind(track) == KIND_STEADY);
}

static bool is_placed(const struct track *track)
{
    return track->serial && track->id && track->traits.bias_deg <= MOST_BIAS_DEG &&
           track->scatter_deg <= hypot(MOST_SCATTER_DEG, track->noise_deg);
}

/* A source that is too vague to be told still has echoes, which must not be told in its place. */
static bool is_echo_of_vague_source(const struct engine *engine, const struct track *track)
{
    for (const struct track *other = engine->tracker.tracks; other < engine->tracker.tracks + MOST_TRACKS; other++)
        if (other->serial && other->id && !is_placed(other) && other->sudden_support > ECHO_SUPPORTS * track->support)
            return true;
    return false;
}

struct track_choice engine_choose_tracks(const struct engine *engine, double yaw_deg)
{
    const double now_s = engine_time_s(engine);
    struct track_choice choice = {0};
    for (size_t i = 0; i < MOST_TRACKS; i++) {
        const struct track *track = &engine->tracker.tracks[i];
        if (!track->serial || !(track_is_believed(track) || track->serial == engine->attention.talker) ||
            (track_is_sounding(track, now_s) && is_ignored(engine, track, yaw_deg)))
            continue;
        choice.audible |= 1U << i;
        choice.eligible |= (uint32_t)(is_placed(track) && track->mirror_probability <= AMBIGUOUS_PROBABILITY &&
                                      !is_echo_of_vague_source(engine, track))
                           << i;
    }
    return choice;
}

static struct sound_source source_of(const struct engine *engine, const struct track *track)
{
    const double now_s = engine_time_s(engine);
    const struct position position = tracker_position(&engine->tracker, track, now_s);
    const struct fix_traits *traits = &track->traits;
    const double up =
        isnan(traits->up_part) ? sqrt(fmax(1 - traits->level_part * traits->level_part, 0)) : traits->up_part;
    const double yaw_sigma_deg = engine->config.whole ? 0 : engine_yaw_at(engine, now_s).sigma_deg;
    return (struct sound_source){
        angle_from(engine->config.model->calibration.header->lowest_label_deg, position.azimuth_deg),
        hypot(hypot(position.sigma_deg, fmax(track_bias_deg(track), traits->reach_deg / 2)), yaw_sigma_deg),
        engine->capsules && engine->array_cue->hears_elevation ? atan2(up, traits->level_part) / RAD_PER_DEG : NAN,
        traits->distance_m,
        level_dbfs(engine) + 10 * log10(fmin(fmax(track->power_share, 1e-3), 1)),
        track_kind(track),
        engine->config.whole ? 0 : track->id,
    };
}

/* Speech first. Then, among tracks, the oldest, so that a robot does not turn to and fro; and in a whole sound the best
 * heard. */
static bool comes_before(const struct engine *engine, const struct track *one, const struct track *other)
{
    if (track_kind(one) != track_kind(other))
        return track_kind(one) < track_kind(other);
    if (engine->config.whole && track_is_steady(one) != track_is_steady(other))
        return track_is_steady(other);
    return engine->config.whole ? one->log_odds > other->log_odds : one->id < other->id;
}

static bool is_present(const struct engine *engine, const struct track *track)
{
    const double now_s = engine_time_s(engine);
    if (!is_placed(track) || !track_is_believed(track))
        return false;
    if (engine->config.whole)
        return true;
    return track_is_sounding(track, now_s) &&
           (now_s - track->first_s < NEW_TRACK_S || motion_predict(&track->motion, now_s).sigma_deg <= MOST_MOTION_DEG);
}

/* Returns how many there are. any_ignored is set if a source was left out for its sector. */
static size_t list_in_order(const struct engine *engine, const struct track **listed, bool *any_ignored)
{
    const struct track *tracks = engine->tracker.tracks;
    const double yaw_deg = engine->config.whole ? 0 : engine_yaw_at(engine, engine_time_s(engine)).deg;
    size_t count = 0;
    for (const struct track *track = tracks; track < tracks + MOST_TRACKS; track++) {
        if (!is_present(engine, track) || is_echo_of_vague_source(engine, track))
            continue;
        if (is_ignored(engine, track, yaw_deg)) {
            *any_ignored = true;
            continue;
        }
        size_t at = count++;
        for (; at > 0 && comes_before(engine, track, listed[at - 1]); at--)
            listed[at] = listed[at - 1];
        listed[at] = track;
    }
    return count;
}

static void tell_sources(const struct engine *engine, const struct track **listed, size_t count,
                         struct estimate *estimate)
{
    const struct track *first = listed[0];
    const struct sound_source source = source_of(engine, first);
    estimate->status = first->mirror_probability > AMBIGUOUS_PROBABILITY ? ESTIMATE_AMBIGUOUS : ESTIMATE_OK;
    estimate->cue = first->cue;
    estimate->fit = first->traits.fit;
    estimate->speed_change_percent = 100 * first->traits.stretch;
    if (engine->plan.has_array)
        calibration_coordinates_at(&engine->config.model->calibration, source.azimuth_deg, estimate->coordinates);
    else
        memcpy(estimate->coordinates, engine->coordinates[first - engine->tracker.tracks],
               sizeof estimate->coordinates);
    if (estimate->status == ESTIMATE_AMBIGUOUS) {
        const bool mirror_is_likelier = first->mirror_probability > 0.5;
        estimate->candidates[mirror_is_likelier] =
            (struct candidate){source.azimuth_deg, source.sigma_deg, 1 - first->mirror_probability};
        estimate->candidates[!mirror_is_likelier] =
            (struct candidate){angle_from(engine->config.model->calibration.header->lowest_label_deg,
                                          source.azimuth_deg + first->mirror_turn_deg),
                               source.sigma_deg, first->mirror_probability};
        return;
    }
    estimate->sources[estimate->source_count++] = source;
    for (size_t i = 1; i < count && estimate->source_count < CUE_MOST_SOURCES; i++)
        if (listed[i]->mirror_probability <= AMBIGUOUS_PROBABILITY)
            estimate->sources[estimate->source_count++] = source_of(engine, listed[i]);
}

/* The ripple sharpens a source that stands on the calibrated circle. The two share the labels' errors, so the lesser
 * bias stays. */
static void sharpen(struct engine *engine, struct estimate *estimate)
{
    for (struct sound_source *source = estimate->sources; source < estimate->sources + estimate->source_count;
         source++) {
        struct mono_fix own;
        if (!one_microphone_confirm(engine->one_microphone, source->azimuth_deg, source->sigma_deg, &own))
            continue;
        const double own_deg = hypot(own.fix.noise_deg, own.fix.traits.bias_deg),
                     total_deg = hypot(own_deg, source->sigma_deg);
        const double apart_deg = angle_turn(source->azimuth_deg, own.fix.azimuth_deg),
                     weight = pow(source->sigma_deg / total_deg, 2);
        source->azimuth_deg = angle_from(engine->config.model->calibration.header->lowest_label_deg,
                                         source->azimuth_deg + weight * apart_deg);
        source->sigma_deg = fmax(fabs(apart_deg) / total_deg, 1) *
                            fmax(sqrt(weight) * own_deg, fmin(own.fix.traits.bias_deg, source->sigma_deg));
        if (source > estimate->sources)
            continue;
        estimate->cue = weight > 0.5 ? own.fix.cue : estimate->cue;
        estimate->speed_change_percent = 100 * own.fix.traits.stretch;
        memcpy(estimate->coordinates, own.coordinates, sizeof own.coordinates);
    }
}

static const char *capsules_text(const struct engine *engine, uint32_t capsules, char *room)
{
    uint64_t channels = 0;
    for (size_t m = 0; m < engine->array.channels; m++)
        channels |= (uint64_t)(capsules >> m & 1) << channel_plan_number(&engine->plan, m);
    char list[CHANNEL_TEXT_BYTES];
    sprintf(room, "channel%s %s", channels & (channels - 1) ? "s" : "", channel_list_text(channels, list));
    return room;
}

/* What stops the answers comes before what has been gone round. */
static void tell_fault(const struct engine *engine, char *message)
{
    const struct wiring *wiring = &engine->plan.wiring;
    const char *going_on = engine->capsules ? "; pinna goes on with the others" : "";
    char text[CHANNEL_TEXT_BYTES + 16];
    if (engine->array_cue->order.disordered && engine->capsules)
        snprintf(message, ESTIMATE_MESSAGE_BYTES,
                 "the channels are in another order than the model's; check that this is the same "
                 "device. A sound server may reorder them: name the card itself, as hw:CARD=...");
    else if (wiring->copied)
        snprintf(message, ESTIMATE_MESSAGE_BYTES,
                 "%.100s are copies of one another, as when a sound server mixes them; name the card "
                 "itself, as hw:CARD=...%s",
                 capsules_text(engine, wiring->copied, text), going_on);
    else if (wiring->half_turn_unknown && level_dbfs(engine) > -200 && !engine_is_faint(engine))
        snprintf(message, ESTIMATE_MESSAGE_BYTES,
                 "this board may start with its channels turned half round, and nothing shows yet whether it has; %s",
                 engine->awaits_front ? "talk from the front"
                                      : "run 'pinna orient' once, or restart 'pinna serve' with --orient");
    else if (wiring->long_dead)
        snprintf(message, ESTIMATE_MESSAGE_BYTES,
                 "%s cannot hear what the others do; check the capsule and its wires%s",
                 capsules_text(engine, wiring->long_dead, text), going_on);
    else if (wiring->inverted)
        snprintf(message, ESTIMATE_MESSAGE_BYTES,
                 "%s came upside down, which pinna has undone; check for exchanged wires",
                 capsules_text(engine, wiring->inverted, text));
}

static struct estimate without_degrees(struct estimate estimate)
{
    estimate.status = estimate.status == ESTIMATE_SILENT ? ESTIMATE_SILENT : ESTIMATE_UNKNOWN;
    estimate.source_count = estimate.talker.id = 0;
    snprintf(estimate.message, sizeof estimate.message, "%s", CALIBRATION_WITHOUT_DEGREES);
    return estimate;
}

struct estimate engine_answer(struct engine *engine)
{
    const struct track *listed[MOST_TRACKS], *talker = attention_talker(&engine->attention, &engine->tracker);
    bool any_ignored = false;
    const size_t count = list_in_order(engine, listed, &any_ignored);
    const bool is_faulty = engine->plan.has_array && (!engine->capsules || engine->array_cue->order.disordered);
    struct estimate estimate =
        estimate_blank(any_ignored || (engine_is_faint(engine) && !is_faulty) ? ESTIMATE_SILENT : ESTIMATE_UNKNOWN,
                       engine->config.model->id);
    estimate.level_dbfs = level_dbfs(engine);
    estimate.fit = engine->fit;
    estimate.is_tracked = !engine->config.whole;
    if (count)
        tell_sources(engine, listed, count, &estimate);
    if (engine->plan.has_array && engine->hears_mono)
        sharpen(engine, &estimate);
    if (talker && estimate.is_tracked) {
        estimate.talker = source_of(engine, talker);
        estimate.talker_is_speaking = attention_is_speaking(&engine->attention, &engine->tracker, talker);
    }
    const char *complaint =
        engine->hears_mono
            ? one_microphone_complaint(engine->one_microphone)
            : "the sound has one channel, and this model can locate only with all those of its calibration";
    if (engine->plan.has_array)
        tell_fault(engine, estimate.message);
    else if (complaint)
        snprintf(estimate.message, sizeof estimate.message, "%s", complaint);
    return calibration_has_degrees(&engine->config.model->calibration) ? estimate : without_degrees(estimate);
}
