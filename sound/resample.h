/* Changing the rate of interleaved channels, with soxr. The output is aligned with the input: no delay is added. */
#ifndef SOUND_RESAMPLE_H
#define SOUND_RESAMPLE_H

#include "core/error.h"
#include "core/sound.h"

/* For a stream. If the two rates are equal, it only copies. */
struct resampler {
    int from_hz, to_hz, channels;
    struct soxr *soxr;
    float *room;
    size_t room_frames;
};

/* For blocks of up to so many frames. Close the resampler even if this fails; closing also takes one that is {0}. */
bool resampler_open(struct resampler *resampler, int from_hz, int to_hz, int channels, size_t most_frames,
                    struct error *err);
void resampler_close(struct resampler *resampler);

/* The result is borrowed until the next call. It comes in bursts, some tens of milliseconds late, and so may be empty.
 * A call with no frames ends the stream, and gives the rest. soxr's queues reach their size during the first blocks;
 * after that nothing is allocated. */
bool resampler_convert(struct resampler *resampler, const float *samples, size_t frames, struct sound *converted,
                       struct error *err);

/* By how much what has come out lags what has gone in. */
double resampler_delay_s(const struct resampler *resampler);

/* A whole sound at another rate. The caller frees result->samples. */
bool resample(struct sound sound, int to_hz, struct sound *result, struct error *err);

#endif
