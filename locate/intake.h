/* A sound file or a pipe as the blocks that a locator takes: the calibration's channels, at CUE_RATE_HZ. */
#ifndef LOCATE_INTAKE_H
#define LOCATE_INTAKE_H

#include "core/memory.h"
#include "locate/channel_picker.h"
#include "sound/resample.h"
#include "sound/sound_file.h"

struct intake {
    const char *path;
    int rate_hz; /* of the file */
    struct channel_picker picker;
    struct sound_reader *reader; /* NULL for a sound in memory */
    struct sound sound;
    struct resampler *resampler; /* NULL if the file has the cues' rate */
    struct channel_layout chosen;
    size_t block_frames, resampled_frames, frames_read;
    bool file_ended;
    float *block, *resampled;
    struct pool pool;
};

/* Borrows path. chosen is a mask of the file's channels, or 0 for all. Close the intake even if this fails. */
bool intake_open(struct intake *intake, const char *path, struct channel_layout calibrated, uint64_t chosen,
                 struct error *err);

/* The same for a sound in memory, which it borrows too. */
bool intake_open_sound(struct intake *intake, const char *name, struct sound sound, struct channel_layout calibrated,
                       uint64_t chosen, struct error *err);
void intake_close(struct intake *intake);

/* The block is borrowed until the next call, and is empty only at the end. */
bool intake_next(struct intake *intake, struct sound *block, struct error *err);

/* Fails if less than this has been read. */
bool intake_check_length(const struct intake *intake, double least_s, struct error *err);

#endif
