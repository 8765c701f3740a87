#include "acquire/import.h"

#include "core/limits.h"
#include "sound/sound_file.h"

#include <stdlib.h>
#include <string.h>

struct import {
    const struct manifest *manifest;
    int channel;
    const struct progress *progress;
    struct import_result *result;
    int64_t *checksums; /* of each row's sound */
    size_t *order;      /* the rows by checksum */
    struct store *store;
};

static bool blame(const struct import *import, size_t row, struct error *err)
{
    return error_prefix(err, "%s, line %zu", import->manifest->name, import->manifest->rows[row].line);
}

/* The caller frees the samples, also after a failure. */
static bool read_row(const struct import *import, size_t row, struct sound *sound, struct error *err)
{
    const char *path = import->manifest->rows[row].path;
    return sound_file_read(path, import->channel, LIMIT_TAKE_SECONDS, sound, err) &&
           (takes_check_sound(*sound, err) || error_prefix(err, "%s", path));
}

/* Reading every file beforehand finds a bad one before the store is made, locked or written to. */
static bool check_files(struct import *import, struct error *err)
{
    const size_t count = import->manifest->count;
    for (size_t row = 0; row < count; row++) {
        struct sound sound;
        const bool read = read_row(import, row, &sound, err) && takes_checksum(sound, &import->checksums[row], err);
        free(sound.samples);
        if (!read)
            return blame(import, row, err);
        import->order[row] = row;
        progress_report(import->progress, "Checking the files", row + 1, count);
    }
    return true;
}

static int by_checksum(const void *a, const void *b, void *context)
{
    const int64_t *checksums = context;
    const size_t first = *(const size_t *)a, second = *(const size_t *)b;
    if (checksums[first] != checksums[second])
        return checksums[first] < checksums[second] ? -1 : 1;
    return (first > second) - (first < second);
}

/* One recording cannot have been made in two places: a row was copied and not finished. */
static bool check_repeats(struct import *import, struct error *err)
{
    const struct manifest_row *rows = import->manifest->rows;
    qsort_r(import->order, import->manifest->count, sizeof *import->order, by_checksum, import->checksums);
    for (size_t i = 1; i < import->manifest->count; i++) {
        const size_t earlier = import->order[i - 1], row = import->order[i];
        if (import->checksums[earlier] == import->checksums[row] && strcmp(rows[earlier].cloud, rows[row].cloud) != 0)
            return error_set(err, "%s holds the same sound as %s on line %zu, but is put in another cloud",
                             rows[row].file, rows[earlier].file, rows[earlier].line) ||
                   blame(import, row, err);
    }
    return true;
}

static bool add_sweep(struct import *import, int64_t *id, struct error *err)
{
    const struct sweep sweep = {.imported = true, .plan = import->manifest->name};
    return sweeps_add(import->store, &sweep, id, err) && sweeps_finish(import->store, *id, err);
}

static bool store_row(struct import *import, size_t row, int64_t sweep_id, struct error *err)
{
    const struct manifest_row *entry = &import->manifest->rows[row];
    struct take take = {
        .sweep_id = sweep_id, .cloud = entry->cloud, .azimuth_deg = entry->azimuth_deg, .origin = entry->file};
    if (!takes_recognise(import->store, import->checksums[row], &take, err))
        return false;
    if (take.id) {
        import->result->known++;
        return true;
    }
    import->result->added++;
    import->result->sweep_id = sweep_id;
    const bool added = read_row(import, row, &take.sound, err) && takes_add(import->store, &take, err);
    free(take.sound.samples);
    return added;
}

static bool store_part(struct import *import, size_t first, size_t end, struct error *err)
{
    int64_t sweep_id = 0;
    for (size_t row = first; row < end && !sweep_id; row++)
        if (!takes_find_sweep(import->store, import->checksums[row], &sweep_id, err))
            return false;
    if (!sweep_id && !add_sweep(import, &sweep_id, err))
        return false;
    for (size_t row = first; row < end; row++) {
        if (!store_row(import, row, sweep_id, err))
            return blame(import, row, err);
        progress_report(import->progress, "Storing the takes", row + 1, import->manifest->count);
    }
    return true;
}

static bool store_parts(struct import *import, struct error *err)
{
    const struct manifest *manifest = import->manifest;
    for (size_t first = 0, end = 0; first < manifest->count; first = end) {
        while (end < manifest->count && manifest->rows[end].part == manifest->rows[first].part)
            end++;
        if (!store_part(import, first, end, err))
            return false;
    }
    return sweeps_training_set(import->store, &import->result->training, err);
}

bool import_takes(const char *store_path, const struct manifest *manifest, int channel, const struct progress *progress,
                  struct import_result *result, struct error *err)
{
    *result = (struct import_result){0};
    struct pool pool = {0};
    struct import import = {manifest,
                            channel,
                            progress,
                            result,
                            .checksums = POOL_NEW(&pool, int64_t, manifest->count),
                            .order = POOL_NEW(&pool, size_t, manifest->count)};
    if (pool_ok(&pool, err) && check_files(&import, err) && check_repeats(&import, err))
        import.store = store_open(store_path, STORE_FILL, err);
    const bool imported = import.store && store_begin_writing(import.store, err) &&
                          store_end(import.store, store_parts(&import, err), err);
    store_close(import.store);
    pool_release(&pool);
    return imported;
}
