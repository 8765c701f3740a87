/* Brings blocks of sound at any rate to the engine's. Only open allocates. */
#ifndef LOCATE_INTAKE_H
#define LOCATE_INTAKE_H

#include "core/memory.h"
#include "core/sound.h"

struct intake {
    int rate_hz, channels;
    struct resampler *resampler; /* NULL if the sound has the engine's rate */
    float *resampled;
    size_t room_frames;
};

/* For blocks of up to so many frames. Close the intake even if this fails. */
bool intake_open(struct intake *intake, int rate_hz, int channels, size_t most_frames, struct error *err);
void intake_close(struct intake *intake);

/* The result is borrowed until the next call, and may be empty. At the end of a sound, call with no frames until it is.
 */
bool intake_convert(struct intake *intake, float *samples, size_t frames, struct sound *converted, struct error *err);

/* By how much what has come out lags what has gone in. */
double intake_delay_s(const struct intake *intake);

#endif
