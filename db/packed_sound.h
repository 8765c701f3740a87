/* A sound as the store keeps it: interleaved, little-endian, in the fewest bits that lose nothing. */
#ifndef DB_PACKED_SOUND_H
#define DB_PACKED_SOUND_H

#include "core/error.h"
#include "core/sound.h"

struct packed_sound {
    const void *bytes;
    size_t size;
    int bits; /* 16 or 24 for integers, 32 for floats */
    int rate_hz, channels;
    int64_t checksum; /* of all the above: what the store knows a sound by, whatever kind of file it came in */
    void *room;       /* that packing took for the bytes, or NULL */
};

/* The bytes last no longer than the sound's samples. The caller frees packed->room. */
bool packed_sound_pack(struct sound sound, struct packed_sound *packed, struct error *err);

/* Whether what was read from a store holds whole frames, and matches its checksum. */
bool packed_sound_is_intact(struct packed_sound packed);

/* Of an intact sound. The caller frees sound->samples. */
bool packed_sound_unpack(struct packed_sound packed, struct sound *sound, struct error *err);

#endif
