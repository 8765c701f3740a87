/* A take's sound as the store keeps it: little-endian, in the fewest bits that lose nothing. For db/ only. */
#ifndef DB_PACKED_SOUND_H
#define DB_PACKED_SOUND_H

#include "core/error.h"
#include "core/sound.h"

#include <stdint.h>

struct packed_sound {
    const uint8_t *bytes;
    size_t size;
    int bits; /* 16 or 24 for integers, 32 for floats */
    int rate_hz, channels;
};

/* room takes four bytes a sample. */
struct packed_sound packed_sound_make(struct sound sound, uint8_t *room);

/* samples takes size / (bits / 8) values. */
void packed_sound_unpack(struct packed_sound packed, float *samples);

/* Of the bytes, the bits, the rate and the number of channels. */
int64_t packed_sound_checksum(struct packed_sound packed);

#endif
