/* Sound in memory. */
#ifndef CORE_SOUND_H
#define CORE_SOUND_H

#include <stddef.h>
#include <stdint.h>

struct sound {
    float *samples; /* interleaved; full scale is 1; whoever hands a sound over says who frees them */
    size_t frames;
    int rate_hz;
    int channels; /* at least 1 */
};

static inline size_t sound_sample_count(struct sound sound)
{
    return sound.frames * (size_t)sound.channels;
}

/* 16 or 24 if integers of that many bits hold every sample exactly; else 32, for floats. */
int sound_exact_bits(struct sound sound);

/* The sound's channels whose bits are set in kept, written to room, which may be sound.samples. */
struct sound sound_keep_channels(struct sound sound, uint64_t kept, float *room);

#endif
