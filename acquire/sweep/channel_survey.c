#include "acquire/sweep/channel_survey.h"

#include "core/memory.h"
#include "sound/channel.h"

#include <stdio.h>
#include <string.h>

/* Of probe_direct_share. Without echoes a capsule passes for a wire, so it takes a second sign to call it one. */
static const float WIRE_SHARE = 0.8F, ROOM_SHARE = 0.4F;

static uint64_t only(int channel)
{
    return UINT64_C(1) << channel;
}

/* Leaves out an open input, which may have the probe too by crosstalk. */
static uint64_t not_faint(struct sound sound, uint64_t candidates)
{
    struct channel_levels levels = {.channels = sound.channels};
    channel_levels_add(&levels, sound.samples, sound.frames);
    for (int channel = 0; channel < sound.channels; channel++)
        levels.energy[channel] *= (double)(candidates >> channel & 1);
    return candidates & channel_levels_live(&levels);
}

/* The last, since a device that processes its sound puts the result first. */
static int reference_among(uint64_t channels)
{
    return 63 - __builtin_clzll(channels);
}

static bool is_constant(const float *samples, size_t frames)
{
    return memcmp(samples, samples + 1, (frames - 1) * sizeof *samples) == 0;
}

struct channel_survey channel_survey_make(struct probe *probe, struct sound heard, size_t quiet_frames,
                                          uint64_t candidates, float *room)
{
    struct channel_survey survey = {0};
    size_t arrivals[LIMIT_CHANNELS];
    uint64_t direct = 0, silent_before = 0;
    bool has_echoes = false;
    const size_t frames = heard.frames - quiet_frames;
    for (int channel = 0; channel < heard.channels; channel++) {
        if (candidates && !(candidates & only(channel)))
            continue;
        const float *samples = sound_keep_channels(heard, only(channel), room).samples + quiet_frames;
        size_t *arrival = &arrivals[channel];
        if (!probe_find(probe, samples, frames, arrival))
            continue;
        const float share = probe_direct_share(probe, samples + *arrival, frames - *arrival);
        survey.hearing |= only(channel);
        direct |= share > WIRE_SHARE ? only(channel) : 0;
        silent_before |= is_constant(room, quiet_frames / 2) ? only(channel) : 0;
        has_echoes = has_echoes || share < ROOM_SHARE;
    }
    survey.playback = has_echoes ? direct : direct & silent_before;
    survey.hearing = not_faint(heard, survey.hearing & ~survey.playback);
    if (survey.hearing) {
        survey.reference = reference_among(survey.hearing);
        survey.arrival = arrivals[survey.reference];
    } else {
        survey.reference = __builtin_ctzll(not_faint(heard, channel_layout_all(heard.channels).kept));
    }
    return survey;
}

int channel_survey_reference(struct sound take)
{
    return reference_among(not_faint(take, channel_layout_all(take.channels).kept));
}

const char *channel_survey_text(const struct channel_survey *survey, struct channel_layout read,
                                struct channel_layout kept, char room[CHANNEL_SURVEY_TEXT_BYTES])
{
    const uint64_t hearing = channel_layout_part(read, survey->hearing).kept,
                   playback = channel_layout_part(read, survey->playback).kept;
    const struct {
        uint64_t channels;
        const char *reason;
    } groups[] = {{~(hearing | playback), "no sound of the probe"}, {playback, "the playback"}, {hearing, "a copy"}};
    channel_layout_text(kept, room);
    const char *before = "; left out:";
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const uint64_t left_out = groups[i].channels & read.kept & ~kept.kept;
        char list[CHANNEL_TEXT_BYTES];
        const size_t used = strlen(room);
        if (!left_out)
            continue;
        snprintf(room + used, CHANNEL_SURVEY_TEXT_BYTES - used, "%s %s (%s)", before, channel_list_text(left_out, list),
                 groups[i].reason);
        before = ",";
    }
    return room;
}
