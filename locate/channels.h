/* Which of a sound's channels are the ones that a model needs. Nothing here allocates. */
#ifndef LOCATE_CHANNELS_H
#define LOCATE_CHANNELS_H

#include "core/array/wiring.h"
#include "core/model/model.h"
#include "sound/channel.h"

/* The engine takes some of the sound's channels as its slots. */
struct channel_plan {
    size_t channels; /* of the sound */
    size_t taken[WIRING_MOST_SLOTS];
    struct wiring wiring; /* has the number of slots. Its homes are set only for an array */
    bool has_array;
    int mono, playback; /* slots; the first is that for the one-microphone cues. Either may be -1 */
    uint64_t choices; /* if not 0, the first of these channels that has not been dead so far is the one in slot mono */
    struct channel_levels levels;
    struct channel_layout layout;
};

/* array is NULL if the model has none. playback is a channel of the device, or negative. Fails if the sound has several
 * channels, and they cannot be the model's; the caller names the sound. */
bool channel_plan_make(const struct model *model, const struct array_model *array, struct channel_layout heard,
                       int playback, struct channel_plan *plan, struct error *err);

/* Writes some frames' slots. Samples that are not finite, or are absurd, are made harmless. */
void channel_plan_take(struct channel_plan *plan, const float *samples, size_t frames, float *slots);

/* The device's number for the channel that a capsule now comes in. */
int channel_plan_number(const struct channel_plan *plan, size_t capsule);

#endif
