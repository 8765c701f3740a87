#include "acquire/walk/speech_catcher.h"

#include "core/cue.h"
#include "core/memory.h"
#include "core/vector.h"
#include "locate/activity.h"
#include "sound/resample.h"

#include <stdlib.h>

enum { BLOCKS = 20 }; /* in a second; a halt is looked for after each */

struct speech_catcher {
    struct pcm *mic;
    const struct attendant *attendant;
    struct sound second;
    float *mixed, *resampled;
    size_t resampled_room;
    struct resampler *resampler;
    struct activity activity;
    struct pool pool;
};

struct speech_catcher *speech_catcher_create(struct pcm *mic, const struct attendant *attendant, struct error *err)
{
    struct speech_catcher *catcher = NEW(struct speech_catcher, 1, err);
    if (!catcher)
        return NULL;
    const struct pcm_info *info = pcm_info(mic);
    *catcher =
        (struct speech_catcher){mic, attendant, .second = {NULL, (size_t)info->rate_hz, info->rate_hz, info->channels}};
    catcher->resampler = resampler_create(info->rate_hz, CUE_RATE_HZ, 1, err);
    if (catcher->resampler && activity_create(&catcher->pool, &catcher->activity, err)) {
        activity_restart(&catcher->activity);
        catcher->resampled_room = resampler_room(catcher->resampler, catcher->second.frames);
        catcher->second.samples = POOL_NEW(&catcher->pool, float, sound_sample_count(catcher->second));
        catcher->mixed = POOL_NEW(&catcher->pool, float, catcher->second.frames);
        catcher->resampled = POOL_NEW(&catcher->pool, float, catcher->resampled_room);
        if (pool_ok(&catcher->pool, err))
            return catcher;
    }
    speech_catcher_destroy(catcher);
    return NULL;
}

static enum pcm_result read_second(struct speech_catcher *catcher, struct error *err)
{
    const struct sound second = catcher->second;
    enum pcm_result result = PCM_OK;
    for (size_t block = 0; block < BLOCKS && result == PCM_OK; block++) {
        const size_t start = second.frames * block / BLOCKS, end = second.frames * (block + 1) / BLOCKS;
        result = attendant_lets_go_on(catcher->attendant, err)
                     ? pcm_read(catcher->mic, second.samples + start * (size_t)second.channels, end - start, err)
                     : PCM_LOST;
    }
    return result == PCM_OK && !pcm_confirm_source(catcher->mic, err) ? PCM_LOST : result;
}

bool speech_catcher_next(struct speech_catcher *catcher, struct caught_second *second, struct error *err)
{
    const struct sound sound = catcher->second;
    *second = (struct caught_second){.sound = sound};
    const enum pcm_result result = read_second(catcher, err);
    if (result != PCM_OK)
        return result == PCM_GAP;
    const size_t channels = (size_t)sound.channels;
    for (size_t n = 0; n < sound.frames; n++)
        catcher->mixed[n] = vector_sum(sound.samples + n * channels, channels);
    size_t got;
    if (!resampler_process(catcher->resampler, catcher->mixed, sound.frames, catcher->resampled,
                           catcher->resampled_room, &got, err))
        return false;
    activity_hear(&catcher->activity, catcher->resampled, got);
    second->has_speech = activity_kind(&catcher->activity, 1, (double[SOURCE_KINDS]){0}) == KIND_SPEECH;
    second->has_speech &= pcm_undo_rotation(catcher->mic);
    return true;
}

void speech_catcher_destroy(struct speech_catcher *catcher)
{
    if (!catcher)
        return;
    resampler_destroy(catcher->resampler);
    activity_destroy(&catcher->activity);
    pool_release(&catcher->pool);
    free(catcher);
}
