#include "db/packed_sound.h"

#include "core/vector.h"

#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "floats are stored as they lie in memory");

static const float FULL_SCALE = 2147483648.F;

/* With a constant width, these two loops vectorise. */
static inline void pack(const float *restrict samples, size_t count, size_t width, uint8_t *restrict bytes)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t word = (uint32_t)(int32_t)(samples[i] * FULL_SCALE);
        for (size_t k = 0; k < width; k++)
            bytes[width * i + k] = (uint8_t)(word >> 8 * (4 - width + k));
    }
}

static inline void unpack(const uint8_t *restrict bytes, size_t count, size_t width, float *restrict samples)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t word = 0;
        for (size_t k = 0; k < width; k++)
            word |= (uint32_t)bytes[width * i + k] << 8 * (4 - width + k);
        samples[i] = (float)(int32_t)word / FULL_SCALE;
    }
}

VECTORISED struct packed_sound packed_sound_make(struct sound sound, uint8_t *room)
{
    const size_t count = sound_sample_count(sound);
    const int bits = sound_exact_bits(sound);
    if (bits == 16)
        pack(sound.samples, count, 2, room);
    else if (bits == 24)
        pack(sound.samples, count, 3, room);
    else
        memcpy(room, sound.samples, count * sizeof(float));
    return (struct packed_sound){room, count * (size_t)(bits / 8), bits, sound.rate_hz, sound.channels};
}

VECTORISED void packed_sound_unpack(struct packed_sound packed, float *samples)
{
    if (packed.bits == 16)
        unpack(packed.bytes, packed.size / 2, 2, samples);
    else if (packed.bits == 24)
        unpack(packed.bytes, packed.size / 3, 3, samples);
    else
        memcpy(samples, packed.bytes, packed.size);
}

int64_t packed_sound_checksum(struct packed_sound packed)
{
    return (int64_t)XXH3_64bits_withSeed(packed.bytes, packed.size,
                                         (uint64_t)(packed.channels - 1) << 40 | (uint64_t)packed.bits << 32 |
                                             (uint32_t)packed.rate_hz);
}
