/* The talker's sound, as 16-bit little-endian samples of one channel at CUE_RATE_HZ, to where the user has named.
 * A thread of its own writes it. A reader that is not ready loses sound, and holds nothing up. */
#ifndef SERVE_OUTPUT_VOICE_H
#define SERVE_OUTPUT_VOICE_H

#include "serve/health.h"

#define VOICE_SINK_FORMS "tcp:[HOST:]PORT or unix:PATH to listen on, alsa:PCM, the path of a named pipe, or -"

struct voice_sink;

/* Whether the name has one of those forms. Opens nothing. */
bool voice_sink_check(const char *name, struct error *err);

/* Borrows the name. A named pipe is made if there is none, and any other file is refused. */
struct voice_sink *voice_sink_open(const char *name, struct health *health, struct error *err);
void voice_sink_close(struct voice_sink *sink);

/* VOICE_HOP_FRAMES samples, from the audio thread. Neither waits nor allocates. */
void voice_sink_post(const struct voice_sink *sink, const float *samples);

/* Whether it is standard output, and its reader has gone. */
bool voice_sink_has_ended(const struct voice_sink *sink);

#endif
