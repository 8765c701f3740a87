#include "acquire/import.h"

#include "acquire/response.h"
#include "sound/channel.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLED_ROWS = 5 };

struct fingerprint {
    int64_t checksum;
    const struct manifest_row *row;
};

/* The rows of one sweep. The choice of channels rests on all of them, but is guessed from a few, so that most imports
 * read each file once. The rows are stored as they are read, which is undone and begun again if one shows that the
 * guess was wrong, or that the takes belong to a sweep that the store has. */
struct manifest_part {
    const struct manifest *manifest;
    const struct manifest_row *rows;
    size_t count;
    const struct import_config *config;
    struct store *store;
    struct file_excerpts excerpts;
    struct renderer renderer;
    enum excitation excitation;
    struct channel_census census;
    const struct manifest_row *odd_row;
    struct channel_layout layout; /* of the last sound */
    float *kept;
    int64_t known_sweep_id; /* which holds some of the takes already */
    struct fingerprint *fingerprints;
    struct {
        int64_t sweep_id;
        size_t rows_read, added, known;
        bool must_repeat;
    } attempt;
};

static bool read_row(struct manifest_part *part, const struct manifest_row *row, struct sound *sound, struct error *err)
{
    *sound = row->response;
    if (!sound->samples && !excerpts_read(&part->excerpts, row->excerpt, sound, err))
        return manifest_blame(part->manifest, row, err);
    if (part->odd_row || part->config->channels)
        return true;
    for (int channel = 1; row->delay_frames && channel < sound->channels; channel++)
        if (row->delay_frames[channel] != row->delay_frames[0])
            part->census.twin[channel] = (uint8_t)channel; /* whatever its samples are */
    if (part->census.channels && part->census.channels != sound->channels)
        part->odd_row = row;
    else
        channel_census_add(&part->census, *sound);
    return true;
}

/* A burst of speech can pass for a response now and then, and a noisy response can fail to. */
static bool are_responses(size_t others, size_t count)
{
    return SAMPLED_ROWS * others <= count;
}

/* Goes by a few rows from all over the sweep. */
static bool sample_rows(struct manifest_part *part, struct error *err)
{
    const enum import_responses responses = part->config->responses;
    const size_t count = MIN(part->count, SAMPLED_ROWS);
    size_t votes[EXCITATIONS] = {0};
    for (size_t i = 0; i < count && (responses == RESPONSES_YES || are_responses(votes[EXCITATION_OTHER], count));
         i++) {
        struct sound sound;
        enum excitation excitation = EXCITATION_OTHER;
        if (!read_row(part, &part->rows[i * part->count / count], &sound, err) ||
            (responses != RESPONSES_NO && !excitation_of(sound, &excitation, err)))
            return false;
        votes[excitation]++;
    }
    if (responses == RESPONSES_YES || are_responses(votes[EXCITATION_OTHER], count)) {
        part->excitation = EXCITATION_IMPULSE;
        for (enum excitation kind = EXCITATION_IMPULSE; kind < EXCITATIONS; kind++)
            part->excitation = votes[kind] > votes[part->excitation] ? kind : part->excitation;
    }
    return true;
}

/* Files that differ in their channels are not one device's, and can serve only the cues of one microphone. */
static bool keep_channels(struct manifest_part *part, struct sound *sound, struct error *err)
{
    const uint64_t chosen = part->odd_row            ? UINT64_C(1) << channel_first_live(*sound)
                            : part->config->channels ? part->config->channels
                                                     : channel_census_layout(&part->census).kept;
    if (!channel_layout_choose(sound->channels, chosen, &part->layout, err))
        return false;
    if (channel_layout_count(part->layout) == sound->channels)
        return true;
    float *kept = memory_resize(part->kept, sound_sample_count(*sound), sizeof *kept, err);
    if (!kept)
        return false;
    part->kept = kept;
    *sound = sound_keep_channels(*sound, part->layout.kept, part->kept);
    return true;
}

/* Gives a second of noise through the response. More seconds follow it in memory. */
static bool render(struct manifest_part *part, const struct manifest_row *row, struct sound *sound, struct error *err)
{
    float delay_frames[LIMIT_CHANNELS] = {0};
    for (int i = 0; row->delay_frames && i < sound->channels; i++)
        delay_frames[i] = row->delay_frames[channel_layout_channel(part->layout, i)];
    const struct response response = {part->excitation == EXCITATION_IMPULSE ? excitation_trim_impulse(*sound) : *sound,
                                      delay_frames, .pink = part->excitation == EXCITATION_EXPONENTIAL_SWEEP};
    const bool rendered = renderer_run(&part->renderer, response, sound, err);
    sound->frames = (size_t)sound->rate_hz;
    return rendered;
}

static bool count_the_rest(struct manifest_part *part, const struct manifest_row *row, struct error *err)
{
    struct sound sound;
    for (size_t i = (size_t)(row - part->rows) + 1; i < part->count && !part->odd_row; i++) {
        progress_report(part->config->progress, "Finding the live channels", i + 1, part->count);
        if (!read_row(part, &part->rows[i], &sound, err))
            return false;
    }
    return true;
}

/* If the row shows that the guess at the channels was wrong, this mends it and fails with must_repeat set. */
static bool read_take(struct manifest_part *part, const struct manifest_row *row, struct sound *sound,
                      struct error *err)
{
    const struct manifest_row *const odd_row = part->odd_row;
    const uint64_t guess = channel_census_layout(&part->census).kept;
    if (!read_row(part, row, sound, err))
        return false;
    if (part->odd_row != odd_row || channel_census_layout(&part->census).kept != guess) {
        part->attempt.must_repeat = count_the_rest(part, row, err);
        part->known_sweep_id = 0; /* with other channels these are other takes */
        return false;
    }
    return (keep_channels(part, sound, err) &&
            (part->excitation == EXCITATION_OTHER ? takes_check_sound(*sound, err) : render(part, row, sound, err))) ||
           error_prefix(err, "%s", row->file) || manifest_blame(part->manifest, row, err);
}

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

/* From responses, a cloud gets about RENDERER_SECONDS takes, however many rows it has. */
static bool store_row(struct manifest_part *part, const struct manifest_row *row, struct error *err)
{
    const bool rendered = part->excitation != EXCITATION_OTHER;
    struct take take = {.cloud = row->cloud,
                        .azimuth_deg = row->azimuth_deg,
                        .distance_m = row->distance_m,
                        .elevation_deg = row->elevation_deg,
                        .origin = row->file,
                        .kind = rendered                     ? TAKE_RENDERED
                                : manifest_row_is_slice(row) ? TAKE_SLICE
                                                             : TAKE_WHOLE,
                        .start_s = row->excerpt.start_s};
    if (!read_take(part, row, &take.sound, err))
        return false;
    take.layout = part->layout;
    const size_t takes = rendered ? (RENDERER_SECONDS + row->cloud_rows - 1) / row->cloud_rows : 1;
    for (size_t i = 0; i < takes; i++, take.sound.samples += sound_sample_count(take.sound)) {
        struct packed_sound packed;
        if (!packed_sound_pack(take.sound, &packed, err))
            return false;
        if (i == 0)
            part->fingerprints[part->attempt.rows_read++] = (struct fingerprint){packed.checksum, row};
        const bool stored = store_take(part, &take, packed, err);
        free(packed.room);
        if (!stored)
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
        progress_report(part->config->progress, "Storing the takes", (size_t)(row - part->manifest->rows) + 1,
                        part->manifest->count);
        stored = store_row(part, row, err);
    }
    /* The store refuses most repeats too, but cannot name both rows. */
    return !part->attempt.must_repeat && check_repeats(part, err) && stored;
}

static void add_to_result(const struct manifest_part *part, struct import_result *result)
{
    const bool counted = !part->odd_row && !part->config->channels;
    const uint64_t dropped = counted ? channel_layout_all(part->layout.offered).kept & ~part->layout.kept : 0;
    result->added += part->attempt.added;
    result->known += part->attempt.known;
    result->sweep_id = part->attempt.added ? part->attempt.sweep_id : result->sweep_id;
    result->excitation = part->excitation;
    result->layout = part->layout;
    result->dead = dropped & ~part->census.live;
    result->copies = dropped & part->census.live;
    result->odd_row = part->odd_row;
}

static bool store_part(struct manifest_part *part, struct import_result *result, struct error *err)
{
    bool stored = false,
         again = (part->fingerprints = NEW(struct fingerprint, part->count, err)) && sample_rows(part, err);
    for (; again && store_begin_writing(part->store, err); again = part->attempt.must_repeat)
        stored = store_end(part->store, store_rows(part, err), err);
    if (stored)
        add_to_result(part, result);
    excerpts_close(&part->excerpts);
    renderer_release(&part->renderer);
    free(part->kept);
    free(part->fingerprints);
    return stored;
}

static bool store_parts(struct store *store, const struct manifest *manifest, const struct import_config *config,
                        struct import_result *result, struct error *err)
{
    for (size_t first = 0, end = 0; first < manifest->count; first = end) {
        while (end < manifest->count && manifest->rows[end].part == manifest->rows[first].part)
            end++;
        struct manifest_part part = {manifest,    manifest->rows + first,
                                     end - first, config,
                                     store,       .excerpts = {.most_seconds = LIMIT_TAKE_SECONDS}};
        if (!store_part(&part, result, err))
            return false;
    }
    return sweeps_training_set(store, &result->training, err);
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
