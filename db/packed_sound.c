#include "db/packed_sound.h"

#include "core/memory.h"
#include "core/sample_format.h"

#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "floats are stored as they lie in memory");

static enum sample_format format_of(int bits)
{
    return bits == 16 ? SAMPLE_S16 : bits == 24 ? SAMPLE_S24_3 : SAMPLE_FLOAT;
}

static int64_t checksum_of(struct packed_sound packed)
{
    const uint64_t seed =
        (uint64_t)(packed.channels - 1) << 40 | (uint64_t)packed.bits << 32 | (uint32_t)packed.rate_hz;
    return (int64_t)XXH3_64bits_withSeed(packed.bytes, packed.size, seed);
}

bool packed_sound_pack(struct sound sound, struct packed_sound *packed, struct error *err)
{
    const int bits = sound_exact_bits(sound);
    const size_t count = sound_sample_count(sound);
    *packed = (struct packed_sound){sound.samples, count * (size_t)(bits / 8), bits, sound.rate_hz,
                                    .channels = sound.channels};
    if (bits != 32) {
        if (!(packed->bytes = packed->room = memory_resize(NULL, packed->size, 1, err)))
            return false;
        samples_encode(format_of(bits), sound.samples, packed->room, count);
    }
    packed->checksum = checksum_of(*packed);
    return true;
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
        samples_decode(format_of(packed.bits), packed.bytes, sound->samples, count);
    return sound->samples != NULL;
}
