#include "db/packed_sound.h"

#include "core/memory.h"
#include "core/vector.h"

#include <stdlib.h>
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

VECTORISED static void pack_integers(struct sound sound, int bits, uint8_t *bytes)
{
    if (bits == 16)
        pack(sound.samples, sound_sample_count(sound), 2, bytes);
    else
        pack(sound.samples, sound_sample_count(sound), 3, bytes);
}

VECTORISED static void unpack_any(struct packed_sound packed, float *samples)
{
    if (packed.bits == 16)
        unpack(packed.bytes, packed.size / 2, 2, samples);
    else if (packed.bits == 24)
        unpack(packed.bytes, packed.size / 3, 3, samples);
    else
        memcpy(samples, packed.bytes, packed.size);
}

static int64_t checksum_of(struct packed_sound packed)
{
    const uint64_t seed =
        (uint64_t)(packed.channels - 1) << 40 | (uint64_t)packed.bits << 32 | (uint32_t)packed.rate_hz;
    return (int64_t)XXH3_64bits_withSeed(packed.bytes, packed.size, seed);
}

bool packer_pack(struct packer *packer, struct sound sound, struct packed_sound *packed, struct error *err)
{
    const int bits = sound_exact_bits(sound);
    *packed = (struct packed_sound){(const uint8_t *)sound.samples,
                                    sound_sample_count(sound) * (size_t)(bits / 8),
                                    bits,
                                    sound.rate_hz,
                                    sound.channels,
                                    0};
    if (bits != 32) {
        if (packer->size < packed->size) {
            packer_release(packer);
            if (!(packer->room = memory_resize(NULL, packed->size, 1, err)))
                return false;
            packer->size = packed->size;
        }
        pack_integers(sound, bits, packer->room);
        packed->bytes = packer->room;
    }
    packed->checksum = checksum_of(*packed);
    return true;
}

void packer_release(struct packer *packer)
{
    free(packer->room);
    *packer = (struct packer){0};
}

bool packed_sound_is_intact(struct packed_sound packed)
{
    return packed.size && packed.channels > 0 && (packed.bits == 16 || packed.bits == 24 || packed.bits == 32) &&
           packed.size % (size_t)(packed.bits / 8 * packed.channels) == 0 && checksum_of(packed) == packed.checksum;
}

bool packed_sound_unpack(struct packed_sound packed, struct sound *sound, struct error *err)
{
    const size_t count = packed.size / (size_t)(packed.bits / 8);
    *sound = (struct sound){memory_resize(NULL, count, sizeof(float), err), count / (size_t)packed.channels,
                            packed.rate_hz, packed.channels};
    if (sound->samples)
        unpack_any(packed, sound->samples);
    return sound->samples != NULL;
}
