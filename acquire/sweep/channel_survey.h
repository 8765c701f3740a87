/* Which channels of a microphone hear the probe through the room. Channels are counted as the sound has them. */
#ifndef ACQUIRE_SWEEP_CHANNEL_SURVEY_H
#define ACQUIRE_SWEEP_CHANNEL_SURVEY_H

#include "acquire/sweep/probe.h"
#include "core/channel_layout.h"

/* Sets of channels, as masks. */
struct channel_survey {
    uint64_t hearing;
    uint64_t playback; /* these carry the loudspeaker's own signal, which has not been through the air */
    int reference;     /* the hearing channel on which a take is judged */
    size_t arrival;    /* of the probe on that channel, in frames after the quiet ones */
};

/* heard is at PROBE_RATE_HZ, and nothing was played during its first quiet_frames. Only the candidates count, or all if
 * that is 0. room has space for one channel of it. If none hears, the reference is the first that is not dead. */
struct channel_survey channel_survey_make(struct probe *probe, struct sound heard, size_t quiet_frames,
                                          uint64_t candidates, float *room);

/* The reference channel of a stored take. */
int channel_survey_reference(struct sound take);

/* As in "channels 1-4 of 6; left out: 0 (no sound of the probe), 5 (the playback)". read is what the survey heard. */
enum { CHANNEL_SURVEY_TEXT_BYTES = 5 * CHANNEL_TEXT_BYTES };
const char *channel_survey_text(const struct channel_survey *survey, struct channel_layout read,
                                struct channel_layout kept, char room[CHANNEL_SURVEY_TEXT_BYTES]);

#endif
