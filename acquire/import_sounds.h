/* The sound that an import keeps for each row of one sweep: which channels, and whether it is rendered from a response.
 * The choice of channels rests on all rows, but is guessed from a few, so that most imports read each file once. */
#ifndef ACQUIRE_IMPORT_SOUNDS_H
#define ACQUIRE_IMPORT_SOUNDS_H

#include "acquire/import.h"

struct row_sound {
    struct sound sound; /* lasts until the next call */
    struct channel_layout layout;
    enum take_kind kind;
    size_t takes; /* of equal length, into which it is to be cut */
};

/* Borrows all its arguments. */
struct import_sounds *import_sounds_create(const struct manifest *manifest, const struct manifest_row *rows,
                                           size_t count, const struct import_config *config, struct error *err);
void import_sounds_destroy(struct import_sounds *sounds);

/* If the row shows that the guess was wrong, this mends it, sets *guessed_wrong and gives no sound: the sounds that
 * were given before must then be got again. Messages name the row. */
bool import_sounds_get(struct import_sounds *sounds, const struct manifest_row *row, struct row_sound *sound,
                       bool *guessed_wrong, struct error *err);

/* Fills in what was chosen. */
void import_sounds_describe(const struct import_sounds *sounds, struct import_result *result);

#endif
