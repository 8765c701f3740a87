#include "sound/resample.h"

#include "core/memory.h"

#include <math.h>
#include <soxr.h>
#include <stdlib.h>

/* More than soxr works on at a time, at the lower of the two rates. */
enum { BURST_FRAMES = 4096 };

struct resampler {
    soxr_t soxr;
    double ratio; /* frames out per frame in */
    double to_hz;
};

struct resampler *resampler_create(double from_hz, double to_hz, int channels, struct error *err)
{
    struct resampler *resampler = NEW(struct resampler, 1, err);
    if (!resampler)
        return NULL;
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    soxr_error_t failure;
    resampler->ratio = to_hz / from_hz;
    resampler->to_hz = to_hz;
    resampler->soxr = soxr_create(from_hz, to_hz, (unsigned)channels, &failure, NULL, &quality, &one_thread);
    if (resampler->soxr)
        return resampler;
    error_set(err, "cannot resample from %g to %g Hz: %s", from_hz, to_hz, soxr_strerror(failure));
    free(resampler);
    return NULL;
}

void resampler_destroy(struct resampler *resampler)
{
    if (resampler)
        soxr_delete(resampler->soxr);
    free(resampler);
}

size_t resampler_room(const struct resampler *resampler, size_t input_frames)
{
    return (size_t)ceil((double)input_frames * resampler->ratio + BURST_FRAMES * fmax(resampler->ratio, 1));
}

bool resampler_process(struct resampler *resampler, const float *input, size_t frames, float *output, size_t room,
                       size_t *got, struct error *err)
{
    const soxr_error_t failure = soxr_process(resampler->soxr, input, frames, NULL, output, room, got);
    return !failure || error_set(err, "cannot resample: %s", failure);
}

double resampler_delay_s(const struct resampler *resampler)
{
    return soxr_delay(resampler->soxr) / resampler->to_hz;
}

/* In blocks, which stay in the cache and keep soxr's queues short. */
static bool resample_into(struct resampler *resampler, struct sound sound, struct sound *result, size_t room,
                          struct error *err)
{
    const size_t channels = (size_t)sound.channels;
    for (size_t done = 0, frames = 1, got; frames; done += frames, result->frames += got) {
        frames = MIN(sound.frames - done, BURST_FRAMES);
        if (!resampler_process(resampler, frames ? sound.samples + done * channels : NULL, frames,
                               result->samples + result->frames * channels, room - result->frames, &got, err))
            return false;
    }
    return true;
}

bool resample(struct sound sound, int to_hz, struct sound *result, struct error *err)
{
    struct resampler *resampler = resampler_create(sound.rate_hz, to_hz, sound.channels, err);
    const size_t room = resampler ? resampler_room(resampler, sound.frames) : 0;
    *result =
        (struct sound){resampler ? NEW(float, room *(size_t)sound.channels, err) : NULL, 0, to_hz, sound.channels};
    const bool done = result->samples && resample_into(resampler, sound, result, room, err);
    resampler_destroy(resampler);
    if (!done) {
        free(result->samples);
        *result = (struct sound){0};
    }
    return done;
}
