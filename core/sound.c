#include "core/sound.h"

#include "core/vector.h"

VECTORISED int sound_exact_bits(struct sound sound)
{
    const float full_scale = 1 << 23;
    int32_t bits_used = 0, inexact = 0;
    for (size_t i = 0; i < sound.frames; i++) {
        const float scaled = sound.samples[i] * full_scale;
        const int32_t whole = (int32_t)smaller(larger(scaled, -full_scale), full_scale - 1);
        inexact |= (float)whole != scaled;
        bits_used |= whole;
    }
    return inexact ? 32 : bits_used & 0xff ? 24 : 16;
}
