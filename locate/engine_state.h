/* What engine.c, which hears the sound, shares with answer.c, which tells what was heard. */
#ifndef LOCATE_ENGINE_STATE_H
#define LOCATE_ENGINE_STATE_H

#include "core/array/cue.h"
#include "core/voice/canceller.h"
#include "locate/channels.h"
#include "locate/engine.h"
#include "locate/one_microphone.h"
#include "locate/yaw.h"

enum { LEVEL_HOPS = 16, FLOOR_HOPS = 256 };

#define MOST_BIAS_DEG 6.0 /* of an answer that is of any use */

struct engine {
    struct pool pool;
    struct engine_config config;
    struct array_model array;
    struct array_cue *array_cue;
    struct wiring_monitor *monitor;
    struct one_microphone *one_microphone;
    struct echo_canceller *canceller;
    struct voices *voices;

    struct channel_plan plan;
    double bandwidth_hz;
    bool hears_mono, awaits_front;
    uint32_t capsules; /* that are in use; 0 if too few are left */
    uint64_t frames;
    size_t filled, hops;                                  /* frames in this step, and hops since the restart */
    float slots[CUE_STEP_FRAMES * WIRING_MOST_SLOTS];     /* of this step */
    float cleaned[CUE_STEP_FRAMES * ARRAY_MOST_CHANNELS]; /* the capsules, or the one microphone */
    float power[FLOOR_HOPS];                              /* of each hop: a ring */
    double summed_power;

    struct yaw yaw;
    double stepped_yaw_deg, yaw_known_s; /* what the last step took the yaw to be, and when a step last knew it */
    struct tracker tracker;
    struct attention attention;
    float coordinates[MOST_TRACKS][MAP_COORDINATES]; /* where a cue gives them */
    float profile[ENGINE_PROFILE_STEPS];             /* in the tracks' frame */
    double fit;
};

static inline struct yaw_estimate engine_yaw_at(const struct engine *engine, double time_s)
{
    return engine->config.settings.turns ? yaw_estimate(&engine->yaw, time_s) : (struct yaw_estimate){0};
}

/* Whether the sound is so quiet that, failing an answer, it counts as silence. */
bool engine_is_faint(const struct engine *engine);

/* Masks of the tracker's places. */
struct track_choice {
    uint32_t audible;  /* may be in the talker's sound */
    uint32_t eligible; /* may also be the talker */
};

struct track_choice engine_choose_tracks(const struct engine *engine, double yaw_deg);

struct estimate engine_answer(struct engine *engine);

#endif
