/* Gives the tracks their own sound: from that their kinds and levels, and the voices that a listener gets.
 * Only create allocates. */
#ifndef LOCATE_VOICES_H
#define LOCATE_VOICES_H

#include "core/voice/beamformer.h"
#include "locate/attention.h"

/* The sound that a hop completes lies this long before its start. */
enum { VOICE_LAG_FRAMES = VOICE_WINDOW_FRAMES - VOICE_HOP_FRAMES };

/* VOICE_HOP_FRAMES of sound at CUE_RATE_HZ. */
struct voice_hop {
    float talker[VOICE_HOP_FRAMES]; /* cleaned. It also has someone who is just starting, and may become the talker */
    struct voice_of_source {
        uint32_t serial; /* 0 if this is no source */
        uint32_t id;     /* 0 until the source is believed, which it may never be */
        float samples[VOICE_HOP_FRAMES];
    } sources[BEAMFORMER_SOURCES];
};

struct voices;

/* Borrows the array, which is NULL if there is none. Unless audible is set, no sound is given. */
struct voices *voices_create(const struct array_model *array, bool audible, struct error *err);
void voices_destroy(struct voices *voices);

/* Forgets all sound. The capsules whose bits are set are used; with none, the sound has a single channel. This comes
 * before the first hop. */
void voices_restart(struct voices *voices, uint32_t capsules);

/* After each step: where the tracks are, while the microphone is turned by yaw_deg in their frame. */
void voices_follow(struct voices *voices, const struct tracker *tracker, const struct attention *attention,
                   uint32_t audible_tracks, double yaw_deg, double now_s);

/* Hears a hop. With an array, it fills in the tracks' kinds and shares of the power. The result lasts until the next
 * call, and is NULL unless the voices are audible. */
const struct voice_hop *voices_hear(struct voices *voices, const float *samples, struct tracker *tracker, double now_s);

#endif
