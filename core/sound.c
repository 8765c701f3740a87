#include "core/sound.h"

#include "core/limits.h"
#include "core/vector.h"

VECTORISED int sound_exact_bits(struct sound sound)
{
    const float full_scale = 1 << 23;
    const size_t count = sound_sample_count(sound);
    int32_t outside = 0, inexact = 0, bits_used = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !(sound.samples[i] >= -1) | !(sound.samples[i] < 1);
    if (outside)
        return 32;
    for (size_t i = 0; i < count; i++) {
        const float scaled = sound.samples[i] * full_scale;
        inexact |= (float)(int32_t)scaled != scaled;
        bits_used |= (int32_t)scaled;
    }
    return inexact ? 32 : bits_used & 0xff ? 24 : 16;
}

struct sound sound_keep_channels(struct sound sound, uint64_t kept, float *room)
{
    size_t places[LIMIT_CHANNELS], count = 0;
    const size_t channels = (size_t)sound.channels;
    for (size_t channel = 0; channel < channels; channel++)
        if (kept >> channel & 1)
            places[count++] = channel;
    if (count < channels || room != sound.samples)
        for (size_t frame = 0; frame < sound.frames; frame++)
            for (size_t i = 0; i < count; i++)
                room[frame * count + i] = sound.samples[frame * channels + places[i]];
    return (struct sound){room, sound.frames, sound.rate_hz, (int)count};
}
