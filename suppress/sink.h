/* Where sound goes: a file, "-" for a pipe, or "alsa:" and a device's name. Start from {0}. */
#ifndef SUPPRESS_SINK_H
#define SUPPRESS_SINK_H

#include "sound/pcm.h"
#include "sound/resample.h"
#include "sound/sound_writer.h"

/* The device's name, or NULL if this names a file. */
const char *device_named(const char *name);

struct sink {
    struct sound_format format;
    size_t gaps; /* underruns */
    struct sound_writer *writer;
    struct pcm *pcm;
    struct resampler resampler; /* to the device's rate */
};

/* A device plays the mean of the channels. */
bool sink_open(struct sink *sink, const char *name, struct sound_format format, enum sound_replaces replaces,
               struct error *err);
bool sink_write(struct sink *sink, const float *interleaved, size_t frames, struct error *err);

/* Puts a file in place, or waits until a device has played all. */
bool sink_finish(struct sink *sink, struct error *err);
void sink_close(struct sink *sink);

#endif
