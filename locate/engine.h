/* From blocks of sound to estimates and voices. Files, the microphone and the library all feed this one engine:
 *
 *     blocks -> wiring -> canceller -> cues -> tracker -> attention -> estimates
 *                                  \-> voices <-/
 *
 * It works in steps of 32 ms, whatever the blocks' size, and an estimate only reads what the last step left. So the
 * same sound gives the same estimates however often they are asked for. Use an engine from one thread at a time; only
 * create allocates. */
#ifndef LOCATE_ENGINE_H
#define LOCATE_ENGINE_H

#include "core/array/model.h"
#include "core/model/model.h"
#include "locate/estimate.h"
#include "locate/voices.h"

enum { ENGINE_PROFILE_STEPS = 360, NO_PLAYBACK = -1 };

#define ENGINE_LOUDEST_SAMPLE 1e5F    /* past which it counts as 0. Some floats count in the steps of 16 bits */
#define ENGINE_PROFILE_OF_SOURCE 0.1F /* about the least that the profile has where a source is heard */

struct engine_settings {
    struct frame frame;
    int playback; /* the device's channel that carries what the robot plays; or NO_PLAYBACK, unless the model knows it
                   */
    bool turns;   /* engine_turn will say how the microphone is turned */
};

typedef void voice_listener(void *context, const struct voice_hop *hop);

struct engine_config {
    const struct model *model; /* borrowed */
    struct engine_settings settings;
    bool whole;               /* it is to give one estimate for all of a sound, whose sources stand still */
    voice_listener *listener; /* NULL, or called from engine_feed for each hop */
    void *context;
};

struct engine;

struct engine *engine_create(const struct engine_config *config, struct error *err);
void engine_destroy(struct engine *engine);

/* Before the first sound, and after each gap in it: forgets the sources. What follows was recorded at this rate, and
 * has these channels. Fails if they cannot be the model's; the caller names the sound, and must not feed it. */
bool engine_restart(struct engine *engine, double source_rate_hz, struct channel_layout layout, struct error *err);

/* After a restart, for sound from a card whose capture has just begun. A ring that fills all the card's channels may
 * then be turned half round, if the card or the model is known for that. Answers are ambiguous until its gains show
 * which it is or, if by_talker is set, the first talker does, who is taken to be in front. */
void engine_doubt_half_turn(struct engine *engine, bool card_may_rotate, bool by_talker);

/* After a gap through which capture ran on. As a restart, but the channels are in the slots where they were. */
void engine_resume(struct engine *engine);

/* Before another recording, and its engine_restart: times and ids start again. */
void engine_rewind(struct engine *engine);

/* Interleaved frames at CUE_RATE_HZ, in blocks of any size. */
void engine_feed(struct engine *engine, const float *samples, size_t frames);

/* How much has been fed. */
double engine_time_s(const struct engine *engine);

/* The microphone's angle in the robot's frame, counter-clockwise, at a time as engine_time_s counts it. Readings come
 * in the order of their times; one that does not is left out. */
void engine_turn(struct engine *engine, double time_s, double yaw_deg);

/* Where the sources are now. For a whole sound, ask once, at its end. */
struct estimate engine_estimate(struct engine *engine);

/* The evidence lately, or in all of a whole sound, for each degree of the robot's frame from 0: about how many fixes
 * that degree has had. */
void engine_profile(const struct engine *engine, float profile[ENGINE_PROFILE_STEPS]);

/* How much louder than the model says each capsule of an array has lately been. */
void engine_gains(const struct engine *engine, float gain_db[ARRAY_MOST_CHANNELS]);

#endif
