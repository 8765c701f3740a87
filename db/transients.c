#include "db/transients.h"

#include "core/limits.h"
#include "core/text.h"
#include "db/packed_sound.h"
#include "db/sql.h"

#include <stdlib.h>
#include <string.h>

#define SELECT_TRANSIENTS "SELECT id, name, rate_hz, bits, checksum, bytes FROM transients"

static bool insert(struct store *store, const char *name, size_t frames, struct packed_sound packed, struct error *err)
{
    int64_t other;
    return sql_run(store,
                   "INSERT INTO transients (name, rate_hz, frames, bits, checksum, bytes) VALUES (?, ?, ?, ?, ?, ?) "
                   "ON CONFLICT DO NOTHING",
                   SQL_VALUES(SQL_TEXT(name), SQL_INTEGER(packed.rate_hz), SQL_INTEGER(frames),
                              SQL_INTEGER(packed.bits), SQL_INTEGER(packed.checksum),
                              SQL_BLOB(packed.bytes, packed.size)),
                   err) &&
           sql_integer(store, "SELECT id FROM transients WHERE name = ? AND checksum != ?",
                       SQL_VALUES(SQL_TEXT(name), SQL_INTEGER(packed.checksum)), &other, err) &&
           (!other ||
            error_set(err,
                      "%s has other transients named '%s'; choose another name, or first 'pinna drop transient %lld'",
                      store->path, name, (long long)other));
}

bool transients_keep(struct store *store, const char *name, struct sound sound, struct error *err)
{
    if (!*name || strlen(name) > LIMIT_NAME_BYTES || !text_is_printable(name))
        return error_set(err, "a name for transients must be printable text of 1 to %d bytes", LIMIT_NAME_BYTES);
    struct packed_sound packed;
    const bool kept = packed_sound_pack(sound, &packed, err) && store_begin_writing(store, err) &&
                      store_end(store, insert(store, name, sound.frames, packed, err), err);
    free(packed.room);
    return kept;
}

static bool read_row(struct query *row, struct packed_sound *packed, struct error *err)
{
    *packed = (struct packed_sound){.rate_hz = (int)query_integer(row, 2),
                                    .bits = (int)query_integer(row, 3),
                                    .channels = 1,
                                    .checksum = query_integer(row, 4)};
    packed->bytes = query_bytes(row, 5, &packed->size);
    return packed_sound_is_intact(*packed) ||
           error_set(err, "%s: the transients '%s' are damaged; 'pinna drop transient %lld' removes them",
                     row->store->path, query_text(row, 1), (long long)query_integer(row, 0));
}

bool transients_load(struct store *store, const char *name, struct sound *sound, struct error *err)
{
    struct query query = query_start(store, SELECT_TRANSIENTS " WHERE name = ?", SQL_VALUES(SQL_TEXT(name)));
    struct packed_sound packed;
    *sound = (struct sound){0};
    if (!query_next(&query))
        error_set(err, "%s has no transients named '%s'; 'pinna list transients' shows those it has", store->path,
                  name);
    else if (read_row(&query, &packed, err))
        packed_sound_unpack(packed, sound, err);
    return query_finish(&query, err) && sound->samples;
}

bool transients_check_all(struct store *store, struct error *err)
{
    struct query query = query_start(store, SELECT_TRANSIENTS, NULL);
    struct packed_sound packed;
    bool intact = true;
    while (intact && query_next(&query))
        intact = read_row(&query, &packed, err);
    return query_finish(&query, err) && intact;
}
