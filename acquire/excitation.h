/* Telling what was played for a recording. */
#ifndef ACQUIRE_EXCITATION_H
#define ACQUIRE_EXCITATION_H

#include "core/error.h"
#include "core/sound.h"

enum excitation {
    EXCITATION_OTHER,             /* such as noise or speech */
    EXCITATION_IMPULSE,           /* the recording is an impulse response */
    EXCITATION_LINEAR_SWEEP,      /* a tone that glides by as many hertz each second, and so is white */
    EXCITATION_EXPONENTIAL_SWEEP, /* by as many octaves, and so is pink */
    EXCITATIONS,
};

bool excitation_of(struct sound sound, enum excitation *excitation, struct error *err);

/* The stretch of an impulse response that holds the room, without the delay before it or the noise long after it. */
struct sound excitation_trim_impulse(struct sound response);

#endif
