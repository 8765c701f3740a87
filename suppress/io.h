/* Where sound comes from and goes to: a file, "-" for a pipe, or "alsa:" and a device's name. Start from {0}. */
#ifndef SUPPRESS_IO_H
#define SUPPRESS_IO_H

#include "sound/pcm.h"
#include "sound/resample.h"
#include "sound/sound_writer.h"

/* The device's name, or NULL if this names a file. */
const char *device_named(const char *name);

struct suppress_input {
    struct sound_format format;
    size_t frames; /* 0 if unknown */
    size_t gaps;   /* overruns */
    struct sound_reader *reader;
    struct pcm *pcm;
};

/* The rate and the channel are those to ask of a device, which gives one channel. */
bool source_open(struct suppress_input *source, const char *name, int rate_hz, int channel, struct error *err);

/* *got is less than wanted only at the end. */
bool source_read(struct suppress_input *source, float *interleaved, size_t wanted, size_t *got, struct error *err);
void source_close(struct suppress_input *source);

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
