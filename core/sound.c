#include "core/sound.h"

#include "core/vector.h"

VECTORISED int sound_exact_bits(struct sound sound)
{
    const float full_scale = 1 << 23;
    int32_t outside = 0, inexact = 0, bits_used = 0;
    for (size_t i = 0; i < sound.frames; i++)
        outside |= !(sound.samples[i] >= -1) | !(sound.samples[i] < 1);
    if (outside)
        return 32;
    for (size_t i = 0; i < sound.frames; i++) {
        const float scaled = sound.samples[i] * full_scale;
        inexact |= (float)(int32_t)scaled != scaled;
        bits_used |= (int32_t)scaled;
    }
    return inexact ? 32 : bits_used & 0xff ? 24 : 16;
}
