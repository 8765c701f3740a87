#include "acquire/import_sounds.h"

#include "acquire/response.h"
#include "sound/channel.h"

#include <stdlib.h>

enum { SAMPLED_ROWS = 5 };

struct import_sounds {
    const struct manifest *manifest;
    const struct manifest_row *rows;
    size_t count;
    const struct import_config *config;
    struct file_excerpts *excerpts;
    struct renderer *renderer;
    enum excitation excitation;
    struct channel_census census;
    const struct manifest_row *odd_row;
    struct channel_layout layout; /* of the last sound */
    float *kept;
    size_t kept_room;
};

static bool read_row(struct import_sounds *sounds, const struct manifest_row *row, struct sound *sound,
                     struct error *err)
{
    *sound = row->response;
    if (!sound->samples && !excerpts_read(sounds->excerpts, row->excerpt, sound, err))
        return manifest_blame(sounds->manifest, row, err);
    if (sounds->odd_row || sounds->config->channels)
        return true;
    for (int channel = 1; row->delay_frames && channel < sound->channels; channel++)
        if (row->delay_frames[channel] != row->delay_frames[0])
            sounds->census.twin[channel] = (uint8_t)channel; /* whatever its samples are */
    if (sounds->census.channels && sounds->census.channels != sound->channels)
        sounds->odd_row = row;
    else
        channel_census_add(&sounds->census, *sound);
    return true;
}

/* A burst of speech can pass for a response now and then, and a noisy response can fail to. */
static bool are_responses(size_t others, size_t count)
{
    return SAMPLED_ROWS * others <= count;
}

/* Goes by a few rows from all over the sweep. */
static bool sample_rows(struct import_sounds *sounds, struct error *err)
{
    const enum import_responses responses = sounds->config->responses;
    const size_t count = MIN(sounds->count, SAMPLED_ROWS);
    size_t votes[EXCITATIONS] = {0};
    for (size_t i = 0; i < count && (responses == RESPONSES_YES || are_responses(votes[EXCITATION_OTHER], count));
         i++) {
        struct sound sound;
        enum excitation excitation = EXCITATION_OTHER;
        if (!read_row(sounds, &sounds->rows[i * sounds->count / count], &sound, err) ||
            (responses != RESPONSES_NO && !excitation_of(sound, &excitation, err)))
            return false;
        votes[excitation]++;
    }
    if (responses == RESPONSES_YES || are_responses(votes[EXCITATION_OTHER], count)) {
        sounds->excitation = EXCITATION_IMPULSE;
        for (enum excitation kind = EXCITATION_IMPULSE; kind < EXCITATIONS; kind++)
            sounds->excitation = votes[kind] > votes[sounds->excitation] ? kind : sounds->excitation;
    }
    return true;
}

struct import_sounds *import_sounds_create(const struct manifest *manifest, const struct manifest_row *rows,
                                           size_t count, const struct import_config *config, struct error *err)
{
    struct import_sounds *sounds = NEW(struct import_sounds, 1, err);
    if (!sounds)
        return NULL;
    *sounds = (struct import_sounds){.manifest = manifest, .rows = rows, .count = count, .config = config};
    if ((sounds->excerpts = excerpts_create(LIMIT_TAKE_SECONDS, err)) && (sounds->renderer = renderer_create(err)) &&
        sample_rows(sounds, err))
        return sounds;
    import_sounds_destroy(sounds);
    return NULL;
}

void import_sounds_destroy(struct import_sounds *sounds)
{
    if (!sounds)
        return;
    excerpts_destroy(sounds->excerpts);
    renderer_destroy(sounds->renderer);
    free(sounds->kept);
    free(sounds);
}

/* Files that differ in their channels are not one device's, and can serve only the cues of one microphone. */
static bool choose_channels(struct import_sounds *sounds, struct sound sound, struct error *err)
{
    uint64_t chosen = sounds->config->channels;
    if (sounds->odd_row) {
        struct channel_levels levels = {.channels = sound.channels};
        channel_levels_add(&levels, sound.samples, sound.frames);
        chosen = UINT64_C(1) << channel_levels_first_live(&levels);
    }
    return channel_layout_choose(sound.channels, chosen ? chosen : channel_census_layout(&sounds->census).kept,
                                 &sounds->layout, err);
}

static bool keep_channels(struct import_sounds *sounds, struct sound *sound, struct error *err)
{
    if (channel_layout_count(sounds->layout) == sound->channels)
        return true;
    if (sounds->kept_room < sound_sample_count(*sound)) {
        float *kept = memory_resize(sounds->kept, sound_sample_count(*sound), sizeof *kept, err);
        if (!kept)
            return false;
        sounds->kept = kept;
        sounds->kept_room = sound_sample_count(*sound);
    }
    *sound = sound_keep_channels(*sound, sounds->layout.kept, sounds->kept);
    return true;
}

/* A cloud gets about RENDERER_SECONDS takes of one second, however many responses it has. */
static bool render(struct import_sounds *sounds, const struct manifest_row *row, struct row_sound *result,
                   struct error *err)
{
    float delay_frames[LIMIT_CHANNELS] = {0};
    for (int i = 0; row->delay_frames && i < result->sound.channels; i++)
        delay_frames[i] = row->delay_frames[channel_layout_channel(result->layout, i)];
    const struct response response = {sounds->excitation == EXCITATION_IMPULSE ? excitation_trim_impulse(result->sound)
                                                                               : result->sound,
                                      delay_frames, .pink = sounds->excitation == EXCITATION_EXPONENTIAL_SWEEP};
    result->kind = TAKE_RENDERED;
    result->takes = (RENDERER_SECONDS + row->cloud_rows - 1) / row->cloud_rows;
    if (!renderer_run(sounds->renderer, response, &result->sound, err))
        return false;
    result->sound.frames = result->takes * (size_t)result->sound.rate_hz;
    return true;
}

static bool count_the_rest(struct import_sounds *sounds, const struct manifest_row *row, struct error *err)
{
    struct sound sound;
    for (size_t i = (size_t)(row - sounds->rows) + 1; i < sounds->count && !sounds->odd_row; i++) {
        progress_report(sounds->config->progress, "Finding the live channels", i + 1, sounds->count);
        if (!read_row(sounds, &sounds->rows[i], &sound, err))
            return false;
    }
    return true;
}

bool import_sounds_get(struct import_sounds *sounds, const struct manifest_row *row, struct row_sound *result,
                       bool *guessed_wrong, struct error *err)
{
    const struct manifest_row *const odd_row = sounds->odd_row;
    const uint64_t guess = channel_census_layout(&sounds->census).kept;
    *result = (struct row_sound){.kind = manifest_row_is_slice(row) ? TAKE_SLICE : TAKE_WHOLE, .takes = 1};
    if (!read_row(sounds, row, &result->sound, err))
        return false;
    *guessed_wrong = sounds->odd_row != odd_row || channel_census_layout(&sounds->census).kept != guess;
    if (*guessed_wrong)
        return count_the_rest(sounds, row, err);
    const bool kept = choose_channels(sounds, result->sound, err) && keep_channels(sounds, &result->sound, err);
    result->layout = sounds->layout;
    return (kept && (sounds->excitation == EXCITATION_OTHER ? takes_check_sound(result->sound, err)
                                                            : render(sounds, row, result, err))) ||
           error_prefix(err, "%s", row->file) || manifest_blame(sounds->manifest, row, err);
}

void import_sounds_describe(const struct import_sounds *sounds, struct import_result *result)
{
    const bool counted = !sounds->odd_row && !sounds->config->channels;
    const uint64_t dropped = counted ? channel_layout_all(sounds->layout.offered).kept & ~sounds->layout.kept : 0;
    result->excitation = sounds->excitation;
    result->layout = sounds->layout;
    result->dead = dropped & ~sounds->census.live;
    result->copies = dropped & sounds->census.live;
    result->odd_row = sounds->odd_row;
}
