#include "sound/sound_file.h"

#include "core/memory.h"
#include "core/vector.h"
#include "sound/format/origin.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { BLOCK_SAMPLES = 8192 };

/* Some programs write floats on the scale of 32-bit integers. Far beyond that, a power spectrum would overflow. */
static const float LARGEST_SAMPLE = 1e10F;

struct sound_reader {
    struct sound_origin origin;
    struct channel_levels levels;
    int live_channel;
    bool changed_channel;
    float block[BLOCK_SAMPLES];
};

struct sound_reader *sound_reader_open(const char *path, struct error *err)
{
    struct sound_reader *reader = NEW(struct sound_reader, 1, err);
    if (!reader)
        return NULL;
    if (!origin_open(&reader->origin, path, err)) {
        sound_reader_close(reader);
        return NULL;
    }
    reader->levels.channels = reader->origin.info.channels;
    return reader;
}

void sound_reader_close(struct sound_reader *reader)
{
    if (reader)
        origin_close(&reader->origin);
    free(reader);
}

struct sound_format sound_reader_format(const struct sound_reader *reader)
{
    const SF_INFO *info = &reader->origin.info;
    return (struct sound_format){info->samplerate, info->channels, info->format & SF_FORMAT_SUBMASK, &reader->origin};
}

size_t sound_reader_frames(const struct sound_reader *reader)
{
    return reader->origin.frames;
}

VECTORISED static bool check_samples(const struct sound_reader *reader, const float *samples, size_t frames,
                                     struct error *err)
{
    const size_t channels = (size_t)reader->origin.info.channels;
    int usable = 1;
    for (size_t i = 0; i < frames * channels; i++)
        usable &= fabsf(samples[i]) <= LARGEST_SAMPLE;
    if (usable)
        return true;
    size_t at = 0;
    while (fabsf(samples[at]) <= LARGEST_SAMPLE)
        at++;
    const size_t frame = reader->origin.frames_read - frames + at / channels;
    return error_set(err, "%s has a sample that is %s, at %.3f s", reader->origin.name,
                     isnan(samples[at]) ? "NaN (not a number)" : "infinite or absurdly large",
                     (double)frame / reader->origin.info.samplerate);
}

bool sound_reader_read(struct sound_reader *reader, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    struct sound_origin *origin = &reader->origin;
    return origin_read(origin, interleaved, wanted, got, err) && check_samples(reader, interleaved, *got, err) &&
           (origin->frames_read || !wanted ||
            error_set(err, "%s is empty: it has a header but no sound", origin->name));
}

bool sound_reader_skip(struct sound_reader *reader, size_t frames, struct error *err)
{
    const size_t target = reader->origin.frames_read + frames;
    if (!frames || origin_seek(&reader->origin, target))
        return true;
    for (size_t asked = 0, got = 0; reader->origin.frames_read < target && got == asked;) {
        asked = MIN(target - reader->origin.frames_read, (size_t)(BLOCK_SAMPLES / reader->origin.info.channels));
        if (!sound_reader_read(reader, reader->block, asked, &got, err))
            return false;
    }
    return true;
}

/* Takes the block that was just read into account. */
static int live_channel(struct sound_reader *reader, size_t block_frames)
{
    channel_levels_add(&reader->levels, reader->block, block_frames);
    const int live = channel_levels_first_live(&reader->levels);
    reader->changed_channel |= live != reader->live_channel && reader->origin.frames_read > block_frames;
    return reader->live_channel = live;
}

bool sound_reader_read_channel(struct sound_reader *reader, int channel, float *mono, size_t wanted, size_t *got,
                               struct error *err)
{
    const int channels = reader->origin.info.channels;
    *got = 0;
    if (channel >= channels)
        return error_set(err, "%s has no channel %d: it has %d, counted from 0", reader->origin.name, channel,
                         channels);
    if (channels == 1)
        return sound_reader_read(reader, mono, wanted, got, err);
    for (size_t asked = 0, frames = 0; *got < wanted && frames == asked; *got += frames) {
        asked = MIN(wanted - *got, (size_t)(BLOCK_SAMPLES / channels));
        if (!sound_reader_read(reader, reader->block, asked, &frames, err))
            return false;
        const int chosen = channel == CHANNEL_LIVE ? live_channel(reader, frames) : channel;
        channel_extract(reader->block, frames, channels, chosen, mono + *got);
    }
    return true;
}

static bool read_to_end(struct sound_reader *reader, int channel, double most_seconds, struct sound *sound,
                        struct error *err)
{
    const size_t most = (size_t)fmin(most_seconds * sound->rate_hz, INT32_MAX), promised = sound_reader_frames(reader);
    sound->frames = 0;
    /* Asking for one frame more than there are finds the end. */
    size_t room = promised ? promised + 1 : (size_t)sound->rate_hz;
    for (; promised <= most && sound->frames <= most; room *= 2) {
        room = MIN(room, most + 1);
        float *samples = memory_resize(sound->samples, room, sizeof *samples, err);
        if (!samples)
            return false;
        sound->samples = samples;
        size_t got;
        if (!sound_reader_read_channel(reader, channel, samples + sound->frames, room - sound->frames, &got, err))
            return false;
        sound->frames += got;
        if (sound->frames < room)
            return true;
    }
    return error_set(err, "%s is longer than the limit of %g s", reader->origin.name, most_seconds);
}

bool sound_file_read(const char *path, int channel, double most_seconds, struct sound *sound, struct error *err)
{
    struct sound_reader *reader = sound_reader_open(path, err);
    *sound = (struct sound){.rate_hz = reader ? reader->origin.info.samplerate : 0, .channels = 1};
    bool read = reader && read_to_end(reader, channel, most_seconds, sound, err);
    /* Which channel is live may have shown only late in the file. */
    const int live =
        read && reader->changed_channel && origin_is_file(&reader->origin) ? reader->live_channel : CHANNEL_LIVE;
    sound_reader_close(reader);
    if (live != CHANNEL_LIVE) {
        reader = sound_reader_open(path, err);
        read = reader && read_to_end(reader, live, most_seconds, sound, err);
        sound_reader_close(reader);
    }
    if (!read) {
        free(sound->samples);
        *sound = (struct sound){0};
    }
    return read;
}
