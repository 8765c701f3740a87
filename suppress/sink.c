#include "suppress/sink.h"

#include "core/memory.h"
#include "core/vector.h"

#include <string.h>

enum { CHUNK_FRAMES = 512 };

static const double PLAYBACK_BUFFER_S = 0.048; /* of which half is kept filled when a microphone sets the pace */

const char *device_named(const char *name)
{
    static const char prefix[] = "alsa:";
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

bool sink_open(struct sink *sink, const char *name, struct sound_format format, enum sound_replaces replaces,
               struct error *err)
{
    sink->format = format;
    if (!device_named(name)) {
        sink->writer = sound_writer_create(name, format, replaces, err);
        return sink->writer;
    }
    const struct pcm_config config = {device_named(name), PCM_PLAYBACK, format.rate_hz, .buffer_s = PLAYBACK_BUFFER_S};
    sink->pcm = pcm_open(&config, err);
    return sink->pcm &&
           resampler_open(&sink->resampler, format.rate_hz, pcm_info(sink->pcm)->rate_hz, 1, CHUNK_FRAMES, err);
}

static bool play(struct sink *sink, const float *mono, size_t frames, struct error *err)
{
    const enum pcm_result result = pcm_write(sink->pcm, mono, frames, err);
    sink->gaps += result == PCM_GAP;
    return result != PCM_LOST;
}

/* With no frames, plays what the resampler still holds. */
static bool play_resampled(struct sink *sink, const float *mono, size_t frames, struct error *err)
{
    struct sound chunk;
    return resampler_convert(&sink->resampler, mono, frames, &chunk, err) &&
           play(sink, chunk.samples, chunk.frames, err);
}

bool sink_write(struct sink *sink, const float *interleaved, size_t frames, struct error *err)
{
    if (sink->writer)
        return sound_writer_write(sink->writer, interleaved, frames, err);
    const size_t channels = (size_t)sink->format.channels;
    float mono[CHUNK_FRAMES];
    for (size_t done = 0, count; done < frames; done += count) {
        count = MIN(frames - done, CHUNK_FRAMES);
        for (size_t n = 0; n < count; n++)
            mono[n] = vector_sum(interleaved + (done + n) * channels, channels) / (float)channels;
        if (!play_resampled(sink, mono, count, err))
            return false;
    }
    return true;
}

bool sink_finish(struct sink *sink, struct error *err)
{
    if (sink->writer)
        return sound_writer_finish(sink->writer, err);
    static const float silence[CHUNK_FRAMES]; /* enough of it pushes the sound out of the device's buffer */
    bool played = play_resampled(sink, NULL, 0, err);
    for (int frames = 0; played && frames < pcm_info(sink->pcm)->rate_hz / 4; frames += CHUNK_FRAMES)
        played = play(sink, silence, CHUNK_FRAMES, err);
    return played;
}

void sink_close(struct sink *sink)
{
    sound_writer_destroy(sink->writer);
    resampler_close(&sink->resampler);
    pcm_close(sink->pcm);
}
