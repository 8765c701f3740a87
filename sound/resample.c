#include "sound/resample.h"

#include "core/memory.h"

#include <math.h>
#include <soxr.h>
#include <stdlib.h>
#include <string.h>

/* More than soxr works on at a time, at the lower of the two rates. */
enum { BURST_FRAMES = 4096 };

static size_t room_for(const struct resampler *resampler, size_t frames)
{
    const double ratio = (double)resampler->to_hz / resampler->from_hz;
    return ratio == 1 ? frames : (size_t)ceil((double)frames * ratio + BURST_FRAMES * fmax(ratio, 1));
}

bool resampler_open(struct resampler *resampler, int from_hz, int to_hz, int channels, size_t most_frames,
                    struct error *err)
{
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    soxr_error_t failure = NULL;
    *resampler = (struct resampler){from_hz, to_hz, .channels = channels};
    if (from_hz != to_hz &&
        !(resampler->soxr = soxr_create(from_hz, to_hz, (unsigned)channels, &failure, NULL, &quality, &one_thread)))
        return error_set(err, "cannot resample from %d to %d Hz: %s", from_hz, to_hz, soxr_strerror(failure));
    resampler->room_frames = room_for(resampler, most_frames);
    return (resampler->room = memory_resize(NULL, resampler->room_frames, (size_t)channels * sizeof(float), err));
}

void resampler_close(struct resampler *resampler)
{
    soxr_delete(resampler->soxr);
    free(resampler->room);
    *resampler = (struct resampler){0};
}

bool resampler_convert(struct resampler *resampler, const float *samples, size_t frames, struct sound *converted,
                       struct error *err)
{
    *converted = (struct sound){resampler->room, frames, resampler->to_hz, resampler->channels};
    soxr_error_t failure = NULL;
    if (resampler->soxr)
        failure = soxr_process(resampler->soxr, frames ? samples : NULL, frames, NULL, resampler->room,
                               resampler->room_frames, &converted->frames);
    else if (frames)
        memcpy(resampler->room, samples, sound_sample_count(*converted) * sizeof *samples);
    return !failure || error_set(err, "cannot resample: %s", failure);
}

double resampler_delay_s(const struct resampler *resampler)
{
    return resampler->soxr ? soxr_delay(resampler->soxr) / resampler->to_hz : 0;
}

/* In blocks, which stay in the cache and keep soxr's queues short. */
bool resample(struct sound sound, int to_hz, struct sound *result, struct error *err)
{
    const size_t channels = (size_t)sound.channels;
    struct resampler resampler;
    *result = (struct sound){NULL, 0, to_hz, sound.channels};
    bool done = resampler_open(&resampler, sound.rate_hz, to_hz, sound.channels, BURST_FRAMES, err) &&
                (result->samples = NEW(float, room_for(&resampler, sound.frames) * channels, err));
    for (size_t taken = 0, frames = 1; done && frames; taken += frames) {
        struct sound block;
        frames = MIN(sound.frames - taken, BURST_FRAMES);
        done = resampler_convert(&resampler, sound.samples + taken * channels, frames, &block, err);
        memcpy(result->samples + sound_sample_count(*result), block.samples, sound_sample_count(block) * sizeof(float));
        result->frames += block.frames;
    }
    resampler_close(&resampler);
    if (!done) {
        free(result->samples);
        *result = (struct sound){0};
    }
    return done;
}
