/* Changing the rate of interleaved channels, with soxr. The output is aligned with the input: no delay is added. */
#ifndef SOUND_RESAMPLE_H
#define SOUND_RESAMPLE_H

#include "core/error.h"
#include "core/sound.h"

struct resampler;

struct resampler *resampler_create(double from_hz, double to_hz, int channels, struct error *err);
void resampler_destroy(struct resampler *resampler);

/* Frames enough for what a block of this length can give. Output comes in bursts, some tens of milliseconds late. */
size_t resampler_room(const struct resampler *resampler, size_t input_frames);

/* Takes all the input, gives at most room frames and keeps the rest. With input NULL the stream ends: call until
 * *got is 0. soxr's queues reach their size during the first blocks; after that nothing is allocated. */
bool resampler_process(struct resampler *resampler, const float *input, size_t frames, float *output, size_t room,
                       size_t *got, struct error *err);

/* How far the output so far lags the input so far: the sound that is still held, in seconds. Does not allocate. */
double resampler_delay_s(const struct resampler *resampler);

/* A whole sound at another rate. The caller frees result->samples. */
bool resample(struct sound sound, int to_hz, struct sound *result, struct error *err);

#endif
