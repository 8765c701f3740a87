#include "locate/intake.h"

#include "core/cue.h"

enum { BLOCKS_PER_S = 20 }; /* so that a pipe's track is prompt */

static bool start(struct intake *intake, struct sound_format format, struct channel_layout calibrated, uint64_t chosen,
                  struct error *err)
{
    intake->rate_hz = format.rate_hz;
    intake->chosen = channel_layout_all(format.channels);
    if ((chosen && !channel_layout_choose(format.channels, chosen, &intake->chosen, err)) ||
        !channel_picker_start(&intake->picker, calibrated, intake->chosen, err))
        return error_prefix(err, "%s", intake->path);
    intake->block_frames = (size_t)format.rate_hz / BLOCKS_PER_S;
    intake->block = POOL_NEW(&intake->pool, float, intake->block_frames *(size_t)format.channels);
    if (format.rate_hz != CUE_RATE_HZ) {
        intake->resampler = resampler_create(format.rate_hz, CUE_RATE_HZ, intake->picker.channels, err);
        if (!intake->resampler)
            return false;
        intake->resampled_frames = resampler_room(intake->resampler, intake->block_frames);
        intake->resampled = POOL_NEW(&intake->pool, float, intake->resampled_frames *(size_t)intake->picker.channels);
    }
    return pool_ok(&intake->pool, err);
}

bool intake_open(struct intake *intake, const char *path, struct channel_layout calibrated, uint64_t chosen,
                 struct error *err)
{
    *intake = (struct intake){path, .reader = sound_reader_open(path, err)};
    return intake->reader && start(intake, sound_reader_format(intake->reader), calibrated, chosen, err);
}

bool intake_open_sound(struct intake *intake, const char *name, struct sound sound, struct channel_layout calibrated,
                       uint64_t chosen, struct error *err)
{
    *intake = (struct intake){name, .sound = sound};
    return start(intake, (struct sound_format){.rate_hz = sound.rate_hz, .channels = sound.channels}, calibrated,
                 chosen, err);
}

void intake_close(struct intake *intake)
{
    resampler_destroy(intake->resampler);
    sound_reader_close(intake->reader);
    pool_release(&intake->pool);
}

static bool read_block(struct intake *intake, struct sound *block, struct error *err)
{
    *block = (struct sound){intake->block, 0, intake->rate_hz, intake->chosen.offered};
    if (!intake->reader) {
        block->samples = intake->sound.samples + intake->frames_read * (size_t)block->channels;
        block->frames = MIN(intake->block_frames, intake->sound.frames - intake->frames_read);
    } else if (!intake->file_ended &&
               !sound_reader_read(intake->reader, block->samples, intake->block_frames, &block->frames, err)) {
        return false;
    }
    intake->frames_read += block->frames;
    intake->file_ended = block->frames < intake->block_frames;
    *block = sound_keep_channels(*block, intake->chosen.kept, intake->block);
    *block = channel_picker_pick(&intake->picker, *block, block->samples);
    return true;
}

bool intake_next(struct intake *intake, struct sound *block, struct error *err)
{
    if (!intake->resampler)
        return read_block(intake, block, err);
    *block = (struct sound){intake->resampled, 0, CUE_RATE_HZ, intake->picker.channels};
    struct sound read;
    do
        if (!read_block(intake, &read, err) ||
            !resampler_process(intake->resampler, read.frames ? read.samples : NULL, read.frames, block->samples,
                               intake->resampled_frames, &block->frames, err))
            return false;
    while (read.frames && !block->frames);
    return true;
}

bool intake_check_length(const struct intake *intake, double least_s, struct error *err)
{
    const double seconds = (double)intake->frames_read / intake->rate_hz;
    return seconds >= least_s - 1e-4 ||
           error_set(err, "%s: is only %.3g s long; at least %g s are needed", intake->path, seconds, least_s);
}
