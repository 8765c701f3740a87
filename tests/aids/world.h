/* What the stand-in sound card hears: its loudspeaker and scripted talkers through the simulated room, or a file.
 * There is one world in a process, and its time moves only as sound is captured. tests/program/card.py describes the
 * settings and the script. */
#ifndef TESTS_AIDS_WORLD_H
#define TESTS_AIDS_WORLD_H

#include "tests/aids/cast.h"

#include <stdbool.h>
#include <stddef.h>

enum { WORLD_MOST_CHANNELS = 16 };

struct world_settings {
    const char *script, *source, *file, *wiring, *rotations;
    double seed, rate_hz, ppm, latency_s;
    struct body_settings body;
};

/* Only the first call in a process counts. */
bool world_create(const struct world_settings *settings);

/* A refusal stands for a second of waiting. */
bool world_try_to_open(void);

/* Moves the slots on by the next of the rotations. */
void world_start_microphone(void);

/* The next frames, with a channel for each letter of the wiring. Returns 0, or the negative errno of a scripted fault.
 */
int world_capture(float *samples, size_t frames);

/* Whether the script has made the reader late since the last call. */
bool world_reader_is_late(void);

/* Discards what the loudspeaker had queued. It plays nothing until it is started. */
bool world_reset_speaker(double rate_hz);
void world_start_speaker(void);
void world_queue(const float *samples, size_t frames);

/* How many frames the loudspeaker has played since it was reset, or a negative errno. */
long world_played(void);

#endif
