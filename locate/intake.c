#include "locate/intake.h"

#include "core/cue.h"
#include "sound/resample.h"

#include <stdlib.h>

bool intake_open(struct intake *intake, int rate_hz, int channels, size_t most_frames, struct error *err)
{
    *intake = (struct intake){rate_hz, .channels = channels};
    if (rate_hz == CUE_RATE_HZ)
        return true;
    if (!(intake->resampler = resampler_create(rate_hz, CUE_RATE_HZ, channels, err)))
        return false;
    intake->room_frames = resampler_room(intake->resampler, most_frames);
    return (intake->resampled = NEW(float, intake->room_frames *(size_t)channels, err));
}

void intake_close(struct intake *intake)
{
    resampler_destroy(intake->resampler);
    free(intake->resampled);
    *intake = (struct intake){0};
}

bool intake_convert(struct intake *intake, float *samples, size_t frames, struct sound *converted, struct error *err)
{
    *converted = (struct sound){intake->resampler ? intake->resampled : samples, frames, CUE_RATE_HZ, intake->channels};
    return !intake->resampler || resampler_process(intake->resampler, frames ? samples : NULL, frames,
                                                   intake->resampled, intake->room_frames, &converted->frames, err);
}

double intake_delay_s(const struct intake *intake)
{
    return intake->resampler ? resampler_delay_s(intake->resampler) : 0;
}
