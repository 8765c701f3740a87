/* A sound as the store keeps it: interleaved, little-endian, in the fewest bits that lose nothing. */
#ifndef DB_PACKED_SOUND_H
#define DB_PACKED_SOUND_H

#include "core/error.h"
#include "core/sound.h"

struct packed_sound {
    const uint8_t *bytes;
    size_t size;
    int bits; /* 16 or 24 for integers, 32 for floats */
    int rate_hz, channels;
    int64_t checksum; /* of all the above: what the store knows a sound by, whatever kind of file it came in */
};

/* Room that serves one sound after another. Start from {0}. */
struct packer {
    uint8_t *room;
    size_t size;
};

/* The bytes last until the packer's next call, and no longer than the sound's samples. */
bool packer_pack(struct packer *packer, struct sound sound, struct packed_sound *packed, struct error *err);
void packer_release(struct packer *packer);

/* Whether what was read from a store holds whole frames, and matches its checksum. */
bool packed_sound_is_intact(struct packed_sound packed);

/* Of an intact sound. The caller frees sound->samples. */
bool packed_sound_unpack(struct packed_sound packed, struct sound *sound, struct error *err);

#endif
