#include "locate/engine.h"

#include "core/angle.h"
#include "locate/engine_state.h"

#include <stdlib.h>

enum { HOP = VOICE_HOP_FRAMES };

static const double ORIENTING_S = 0.5, FRONT_DEG = 45; /* of speech, and either way, for a talker to be in front */
static const double PROFILE_MEMORY_S = 0.4, PROFILE_WIDTH_DEG = 2;

struct engine *engine_create(const struct engine_config *config, struct error *err)
{
    struct engine *engine = NEW(struct engine, 1, err);
    if (!engine)
        return NULL;
    const struct part part = model_part(config->model, ARRAY_CUE_NAME);
    engine->config = *config;
    engine->tracker.whole = config->whole;
    if ((!part.size ||
         (array_model_open(part, (size_t)config->model->calibration.header->layout.offered, &engine->array, err) &&
          (engine->array_cue = array_cue_create(&engine->pool, &engine->array, err)) &&
          (engine->monitor = wiring_monitor_create(&engine->pool, &engine->array_cue->steering, err)))) &&
        (engine->one_microphone = one_microphone_create(config->model, config->whole, err)) &&
        (engine->voices = voices_create(part.size ? &engine->array : NULL, config->listener, err))) {
        const bool plays = config->settings.playback >= 0 || (part.size && engine->array.header->playback_slot >= 0);
        if (!plays ||
            (engine->canceller = canceller_create(&engine->pool, part.size ? engine->array.channels : 1, err)))
            return engine;
    }
    engine_destroy(engine);
    return NULL;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    one_microphone_destroy(engine->one_microphone);
    voices_destroy(engine->voices);
    pool_release(&engine->pool);
    free(engine);
}

static size_t cleaned_channels(const struct engine *engine)
{
    return engine->plan.has_array ? engine->array.channels : 1;
}

static void forget_sources(struct engine *engine)
{
    tracker_forget(&engine->tracker);
    engine->attention = (struct attention){0};
    memset(engine->profile, 0, sizeof engine->profile);
}

static void use_capsules(struct engine *engine)
{
    const uint32_t usable = wiring_usable(&engine->plan.wiring) & ((1U << engine->array.channels) - 1);
    engine->capsules = __builtin_popcount(usable) >= 2 ? usable : 0;
    if (engine->capsules)
        array_cue_restart(engine->array_cue, engine->bandwidth_hz, usable);
    voices_restart(engine->voices, engine->capsules);
}

static void forget_sound(struct engine *engine)
{
    struct channel_plan *plan = &engine->plan;
    engine->hears_mono = plan->mono >= 0 && (!plan->has_array || engine->config.whole) &&
                         one_microphone_restart(engine->one_microphone, engine->bandwidth_hz, plan->has_array);
    if (plan->has_array) {
        wiring_monitor_restart(engine->monitor, &plan->wiring);
        use_capsules(engine);
    } else {
        voices_restart(engine->voices, engine->capsules = 0);
    }
    if (plan->playback >= 0)
        canceller_restart(engine->canceller, cleaned_channels(engine));
    forget_sources(engine);
    engine->filled = engine->hops = 0;
    engine->summed_power = 0;
    engine->fit = NAN;
}

bool engine_restart(struct engine *engine, double source_rate_hz, struct channel_layout layout, struct error *err)
{
    if (!channel_plan_make(engine->config.model, engine->array_cue ? &engine->array : NULL, layout,
                           engine->config.settings.playback, &engine->plan, err))
        return false;
    engine->bandwidth_hz = cue_bandwidth_hz(source_rate_hz);
    engine->awaits_front = false;
    forget_sound(engine);
    return true;
}

void engine_doubt_half_turn(struct engine *engine, bool card_may_rotate, bool by_talker)
{
    struct wiring *wiring = &engine->plan.wiring;
    wiring->half_turn_unknown = engine->plan.has_array && wiring->may_shift &&
                                wiring->slots == engine->array.channels &&
                                (card_may_rotate || engine->array.header->traits & ARRAY_MAY_ROTATE);
    engine->awaits_front = by_talker;
}

void engine_resume(struct engine *engine)
{
    const struct wiring before = engine->plan.wiring;
    forget_sound(engine);
    engine->plan.wiring.shift = before.shift;
    engine->plan.wiring.half_turn_unknown = before.half_turn_unknown;
}

void engine_rewind(struct engine *engine)
{
    engine->frames = 0;
    engine->tracker = (struct tracker){.whole = engine->config.whole};
    engine->yaw = (struct yaw){0};
    engine->yaw_known_s = 0;
}

double engine_time_s(const struct engine *engine)
{
    return (double)engine->frames / CUE_RATE_HZ;
}

void engine_turn(struct engine *engine, double time_s, double yaw_deg)
{
    yaw_add(&engine->yaw, time_s, engine->config.settings.frame.clockwise ? -yaw_deg : yaw_deg);
}

static void add_to_profile(struct engine *engine, const struct fix *fix)
{
    const double width_deg = hypot(PROFILE_WIDTH_DEG, fmin(fix->noise_deg, 10));
    const float height = (float)(fix->news / (1 + exp(-fix->log_odds)) / width_deg / sqrt(2 * M_PI));
    for (int side = 0; side < 2; side++) {
        const double centre_deg = angle_from(0, side ? fix->mirror_deg : fix->azimuth_deg) + 360;
        const float share = (float)(side ? fix->mirror_probability : 1 - fix->mirror_probability);
        for (long at = lround(centre_deg - 3 * width_deg); share > 0.01F && (double)at <= centre_deg + 3 * width_deg;
             at++)
            engine->profile[at % 360] +=
                share * height * quick_exp((float)(-0.5 * pow(((double)at - centre_deg) / width_deg, 2)));
    }
}

/* A steady sound in an ignored sector is the robot's own, and turns with it. */
static struct track *add_fix(struct engine *engine, struct fix fix)
{
    const double now_s = engine_time_s(engine);
    const bool is_ignored = frame_ignores(&engine->config.settings.frame, fix.azimuth_deg);
    const bool on_device = engine->config.settings.turns && (fix.steady || !fix.sudden) && is_ignored;
    if (!on_device) {
        const struct yaw_estimate yaw = engine_yaw_at(engine, now_s - fix.age_s);
        fix.azimuth_deg += yaw.deg;
        fix.mirror_deg += yaw.deg;
        fix.noise_deg = hypot(fix.noise_deg, yaw.deg_per_s * hypot(fix.timing_s, YAW_TIMING_S));
    }
    if (!is_ignored && isfinite(fix.traits.bias_deg))
        add_to_profile(engine, &fix);
    return tracker_add(&engine->tracker, now_s, &fix, on_device);
}

static void ask_one_microphone(struct engine *engine)
{
    struct mono_fix found[CUE_MOST_SOURCES];
    const size_t count = one_microphone_ask(engine->one_microphone, engine_is_faint(engine), found);
    for (size_t i = 0; i < count; i++) {
        struct track *track = add_fix(engine, found[i].fix);
        if (!track)
            continue;
        for (size_t kind = 0; kind < SOURCE_KINDS; kind++)
            track->kind_s[kind] += found[i].fix.hold_s * found[i].kinds[kind];
        track->speech = found[i].kinds[KIND_SPEECH];
        track->power_share = found[i].power_share;
        memcpy(engine->coordinates[track - engine->tracker.tracks], found[i].coordinates, sizeof found[i].coordinates);
    }
    engine->fit = one_microphone_fit(engine->one_microphone);
}

static void orient_by_talker(struct engine *engine)
{
    const double now_s = engine_time_s(engine);
    struct wiring *wiring = &engine->plan.wiring;
    for (const struct track *track = engine->tracker.tracks; track < engine->tracker.tracks + MOST_TRACKS; track++) {
        if (!track->serial || !track_is_believed(track) || track->kind_s[KIND_SPEECH] < ORIENTING_S)
            continue;
        const double label_deg =
            motion_predict_mean(&track->motion, now_s).azimuth_deg - engine_yaw_at(engine, now_s).deg;
        const double off_deg = fabs(angle_turn(0, frame_azimuth_deg(engine->config.settings.frame, label_deg)));
        if (fabs(off_deg - 90) < 90 - FRONT_DEG)
            continue;
        wiring->shift = off_deg < 90 ? 0 : wiring->slots / 2;
        wiring->half_turn_unknown = false;
    }
}

/* The step was cleaned under the wiring as it was, so after a change it is of no use. What was heard through channels
 * in the wrong order, or upside down, was heard wrong. */
static void hear_array(struct engine *engine)
{
    struct wiring *wiring = &engine->plan.wiring;
    const struct wiring before = *wiring;
    wiring_monitor_hear(engine->monitor, engine->slots, wiring);
    if (wiring->half_turn_unknown && engine->awaits_front)
        orient_by_talker(engine);
    const struct order_test *order = &engine->array_cue->order;
    wiring->inverted ^= engine->capsules && wiring->inverted == before.inverted ? order->inverted : 0;
    const bool was_wrong = wiring->inverted != before.inverted || wiring->shift != before.shift;
    if (was_wrong || order->disordered)
        forget_sources(engine);
    if (was_wrong && engine->plan.playback >= 0)
        canceller_restart(engine->canceller, cleaned_channels(engine));
    if (was_wrong || wiring_usable(wiring) != wiring_usable(&before)) {
        use_capsules(engine);
        return;
    }
    struct array_fix found[ARRAY_MOST_FIXES];
    const pack *masker = engine->plan.playback >= 0 ? canceller_residue(engine->canceller) : NULL;
    const size_t count = engine->capsules ? array_cue_hear(engine->array_cue, engine->cleaned, masker, found) : 0;
    for (size_t i = 0; i < count; i++) {
        if (wiring->half_turn_unknown) {
            found[i].fix.mirror_deg = found[i].fix.azimuth_deg + 180;
            found[i].fix.mirror_probability = 0.5;
        }
        add_fix(engine, found[i].fix);
    }
    if (before.half_turn_unknown && !wiring->half_turn_unknown)
        forget_sources(engine);
}

/* Readings that come after a lack of them may show that the head had turned meanwhile. What was heard then was put in
 * the wrong place. Returns the yaw now. */
static double follow_yaw(struct engine *engine, double now_s)
{
    const struct yaw_estimate yaw = engine_yaw_at(engine, now_s),
                              revised = engine_yaw_at(engine, now_s - (double)CUE_STEP_FRAMES / CUE_RATE_HZ);
    const bool was_wrong = fabs(angle_turn(engine->stepped_yaw_deg, revised.deg)) > MOST_BIAS_DEG;
    for (struct track *track = engine->tracker.tracks; track < engine->tracker.tracks + MOST_TRACKS; track++)
        if (was_wrong && !track->on_device && track->heard_s > engine->yaw_known_s)
            track->serial = 0;
    engine->yaw_known_s = yaw.sigma_deg <= MOST_BIAS_DEG ? now_s : engine->yaw_known_s;
    return engine->stepped_yaw_deg = yaw.deg;
}

static void step(struct engine *engine)
{
    const double now_s = engine_time_s(engine), yaw_deg = follow_yaw(engine, now_s);
    if (!engine->config.whole)
        vector_scale(engine->profile, (float)(1 - CUE_STEP_FRAMES / PROFILE_MEMORY_S / CUE_RATE_HZ),
                     ENGINE_PROFILE_STEPS);
    if (engine->plan.has_array)
        hear_array(engine);
    else if (engine->config.whole)
        return;
    else if (engine->hears_mono)
        ask_one_microphone(engine);
    tracker_tidy(&engine->tracker, now_s);
    const struct track_choice choice = engine_choose_tracks(engine, yaw_deg);
    attention_update(&engine->attention, &engine->tracker, choice.eligible, now_s);
    voices_follow(engine->voices, &engine->tracker, &engine->attention, choice.audible, yaw_deg, now_s);
}

static void copy_slot(const float *slots, size_t stride, float factor, size_t frames, float *to, size_t to_stride)
{
    for (size_t n = 0; n < frames; n++)
        to[n * to_stride] = factor * slots[n * stride];
}

VECTORISED static void measure_level(struct engine *engine, const float *samples, size_t frames)
{
    const float mean = vector_sum(samples, frames) / (float)frames;
    float energy = 0;
#pragma omp simd reduction(+ : energy)
    for (size_t n = 0; n < frames; n++)
        energy += (samples[n] - mean) * (samples[n] - mean);
    engine->summed_power += engine->power[engine->hops++ % FLOOR_HOPS] = energy / (float)frames;
}

static void hear_hop(struct engine *engine, const float *slots, float *cleaned)
{
    const struct channel_plan *plan = &engine->plan;
    const struct wiring *wiring = &plan->wiring;
    const size_t channels = cleaned_channels(engine);
    float played[HOP], first[HOP];
    if (plan->has_array)
        for (size_t m = 0; m < channels; m++)
            copy_slot(slots + wiring_slot(wiring, wiring->home[m]), wiring->slots, 1, HOP, cleaned + m, channels);
    else
        copy_slot(slots + plan->mono, wiring->slots, 1, HOP, cleaned, 1);
    if (plan->playback >= 0) {
        copy_slot(slots + wiring_slot(wiring, (size_t)plan->playback), wiring->slots, 1, HOP, played, 1);
        canceller_apply(engine->canceller, played, cleaned);
    }
    const uint32_t alive = plan->has_array ? ~wiring->dead : 1;
    copy_slot(cleaned + MIN((size_t)__builtin_ctz(alive), channels - 1), channels, 1, HOP, first, 1);
    measure_level(engine, first, HOP);
    for (size_t m = 0; plan->has_array && m < channels; m++)
        copy_slot(cleaned + m, channels, (wiring->inverted >> m & 1 ? -1 : 1) * wiring->factor[m], HOP, cleaned + m,
                  channels);
    if (engine->hears_mono && plan->has_array)
        copy_slot(slots + wiring_slot(wiring, (size_t)plan->mono), wiring->slots, 1, HOP, played, 1);
    if (engine->hears_mono)
        one_microphone_hear(engine->one_microphone, plan->has_array ? played : first, HOP);
    const struct voice_hop *hop =
        voices_hear(engine->voices, engine->capsules ? cleaned : first, &engine->tracker, engine_time_s(engine));
    if (hop)
        engine->config.listener(engine->config.context, hop);
}

void engine_feed(struct engine *engine, const float *samples, size_t frames)
{
    struct channel_plan *plan = &engine->plan;
    for (size_t count; frames > 0; frames -= count, samples += count * plan->channels) {
        count = MIN(frames, HOP - engine->filled % HOP);
        channel_plan_take(plan, samples, count, engine->slots + engine->filled * plan->wiring.slots);
        engine->frames += count;
        if ((engine->filled += count) % HOP)
            continue;
        const size_t start = engine->filled - HOP;
        hear_hop(engine, engine->slots + start * plan->wiring.slots,
                 engine->cleaned + start * cleaned_channels(engine));
        if (engine->filled == CUE_STEP_FRAMES) {
            step(engine);
            engine->filled = 0;
        }
    }
}

static void finish(struct engine *engine)
{
    const size_t left = engine->filled % HOP, stride = engine->plan.wiring.slots;
    float rest[HOP];
    if (!engine->hears_mono)
        return;
    copy_slot(engine->slots + (engine->filled - left) * stride + engine->plan.mono, stride, 1, left, rest, 1);
    one_microphone_hear(engine->one_microphone, rest, left);
    if (engine->plan.has_array)
        return;
    ask_one_microphone(engine);
    tracker_tidy(&engine->tracker, engine_time_s(engine));
}

struct estimate engine_estimate(struct engine *engine)
{
    if (engine->config.whole)
        finish(engine);
    return engine_answer(engine);
}

void engine_profile(const struct engine *engine, float profile[ENGINE_PROFILE_STEPS])
{
    const struct frame *frame = &engine->config.settings.frame;
    const double yaw_deg = engine->config.whole ? 0 : engine_yaw_at(engine, engine_time_s(engine)).deg;
    for (int label_deg = 0; label_deg < ENGINE_PROFILE_STEPS; label_deg++)
        profile[(int)angle_from(0, frame_azimuth_deg(*frame, label_deg) + 0.5)] =
            frame_ignores(frame, label_deg - yaw_deg) ? 0 : engine->profile[label_deg];
}

void engine_gains(const struct engine *engine, float gain_db[ARRAY_MOST_CHANNELS])
{
    memcpy(gain_db, engine->plan.wiring.gain_db, sizeof engine->plan.wiring.gain_db);
}
