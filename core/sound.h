/* One channel of sound in memory. */
#ifndef CORE_SOUND_H
#define CORE_SOUND_H

#include <stddef.h>

struct sound {
    float *samples; /* full scale is 1; whoever hands a sound over says who frees them */
    size_t frames;
    int rate_hz;
};

/* 16 or 24 if integers of that many bits hold every sample exactly; else 32, for floats. */
int sound_exact_bits(struct sound sound);

#endif
