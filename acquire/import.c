#include "acquire/import.h"

#include "acquire/import_sounds.h"

#include <stdlib.h>
#include <string.h>

struct fingerprint {
    int64_t checksum;
    const struct manifest_row *row;
};

/* The rows of one sweep. They are stored as they are read, which is undone and begun again if a row shows that the
 * takes need other channels, or belong to a sweep that the store has. */
struct manifest_part {
    const struct manifest *manifest;
    const struct manifest_row *rows;
    size_t count;
    const struct progress *progress;
    struct store *store;
    struct import_sounds *sounds;
    struct packer *packer;
    int64_t known_sweep_id; /* which holds some of the takes already */
    struct fingerprint *fingerprints;
    struct {
        int64_t sweep_id;
        size_t rows_read, added, known;
        bool must_repeat;
    } attempt;
};

static int by_checksum_and_row(const void *a, const void *b)
{
    const struct fingerprint *first = a, *second = b;
    if (first->checksum != second->checksum)
        return first->checksum < second->checksum ? -1 : 1;
    return (first->row > second->row) - (first->row < second->row);
}

/* One recording cannot have been made in two places: a row was copied and not finished. */
static bool check_repeats(struct manifest_part *part, struct error *err)
{
    const struct fingerprint *prints = part->fingerprints;
    qsort(part->fingerprints, part->attempt.rows_read, sizeof *prints, by_checksum_and_row);
    for (size_t i = 1; i < part->attempt.rows_read; i++) {
        const struct manifest_row *earlier = prints[i - 1].row, *row = prints[i].row;
        if (prints[i - 1].checksum == prints[i].checksum && strcmp(earlier->cloud, row->cloud) != 0)
            return error_set(err, "%s holds the same sound as %s on %s %zu, but is put in another cloud", row->file,
                             earlier->file, part->manifest->row_word, earlier->line) ||
                   manifest_blame(part->manifest, row, err);
    }
    return true;
}

static bool add_sweep(struct manifest_part *part, struct error *err)
{
    const struct sweep sweep = {.imported = true, .plan = part->manifest->name};
    return sweeps_add(part->store, &sweep, &part->attempt.sweep_id, err) &&
           sweeps_finish(part->store, part->attempt.sweep_id, err);
}

static bool store_take(struct manifest_part *part, struct take *take, struct packed_sound packed, struct error *err)
{
    if (!takes_recognise(part->store, packed.checksum, take, err))
        return false;
    if (!take->id) {
        if (!part->attempt.sweep_id && !add_sweep(part, err))
            return false;
        take->sweep_id = part->attempt.sweep_id;
        part->attempt.added++;
        return takes_add_packed(part->store, take, packed, err);
    }
    part->attempt.known++;
    if (!part->known_sweep_id && take->sweep_id != part->attempt.sweep_id) {
        part->attempt.must_repeat = part->attempt.sweep_id != 0;
        part->known_sweep_id = part->attempt.sweep_id = take->sweep_id;
    }
    return !part->attempt.must_repeat;
}

static bool store_row(struct manifest_part *part, const struct manifest_row *row, struct error *err)
{
    struct row_sound got;
    if (!import_sounds_get(part->sounds, row, &got, &part->attempt.must_repeat, err))
        return false;
    if (part->attempt.must_repeat) {
        part->known_sweep_id = 0; /* with other channels these are other takes */
        return false;
    }
    struct take take = {.cloud = row->cloud,
                        .azimuth_deg = row->azimuth_deg,
                        .distance_m = row->distance_m,
                        .elevation_deg = row->elevation_deg,
                        .origin = row->file,
                        .kind = got.kind,
                        .start_s = row->excerpt.start_s,
                        .layout = got.layout,
                        .sound = got.sound};
    take.sound.frames /= got.takes;
    for (size_t i = 0; i < got.takes; i++, take.sound.samples += sound_sample_count(take.sound)) {
        struct packed_sound packed;
        if (!packer_pack(part->packer, take.sound, &packed, err))
            return false;
        if (i == 0)
            part->fingerprints[part->attempt.rows_read++] = (struct fingerprint){packed.checksum, row};
        if (!store_take(part, &take, packed, err))
            return manifest_blame(part->manifest, row, err);
    }
    return true;
}

static bool store_rows(struct manifest_part *part, struct error *err)
{
    memset(&part->attempt, 0, sizeof part->attempt);
    part->attempt.sweep_id = part->known_sweep_id;
    bool stored = true;
    for (const struct manifest_row *row = part->rows; stored && row < part->rows + part->count; row++) {
        progress_report(part->progress, "Storing the takes", (size_t)(row - part->manifest->rows) + 1,
                        part->manifest->count);
        stored = store_row(part, row, err);
    }
    /* The store refuses most repeats too, but cannot name both rows. */
    return !part->attempt.must_repeat && check_repeats(part, err) && stored;
}

static bool store_part(struct manifest_part *part, const struct import_config *config, struct import_result *result,
                       struct error *err)
{
    part->sounds = import_sounds_create(part->manifest, part->rows, part->count, config, err);
    bool stored = false;
    for (bool again = part->sounds != NULL; again && store_begin_writing(part->store, err);
         again = part->attempt.must_repeat)
        stored = store_end(part->store, store_rows(part, err), err);
    if (stored) {
        result->added += part->attempt.added;
        result->known += part->attempt.known;
        result->sweep_id = part->attempt.added ? part->attempt.sweep_id : result->sweep_id;
        import_sounds_describe(part->sounds, result);
    }
    import_sounds_destroy(part->sounds);
    return stored;
}

static bool store_parts(struct store *store, const struct manifest *manifest, const struct import_config *config,
                        struct import_result *result, struct error *err)
{
    struct packer packer = {0};
    struct fingerprint *fingerprints = NEW(struct fingerprint, manifest->count, err);
    bool stored = fingerprints != NULL;
    for (size_t first = 0, end = 0; stored && first < manifest->count; first = end) {
        while (end < manifest->count && manifest->rows[end].part == manifest->rows[first].part)
            end++;
        struct manifest_part part = {
            manifest,          manifest->rows + first,      end - first, config->progress, store,
            .packer = &packer, .fingerprints = fingerprints};
        stored = store_part(&part, config, result, err);
    }
    free(fingerprints);
    packer_release(&packer);
    return stored && sweeps_training_set(store, &result->training, err);
}

bool import_takes(const char *store_path, const struct manifest *manifest, const struct import_config *config,
                  struct import_result *result, struct error *err)
{
    *result = (struct import_result){0};
    struct store *store = store_open(store_path, STORE_FILL, err);
    const bool imported = store && store_begin_writing(store, err) &&
                          store_end(store, store_parts(store, manifest, config, result, err), err);
    store_close(store);
    return imported;
}
