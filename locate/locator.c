/* The public calls that locate. They take a sound through an engine, for programs and for pinna's own commands. */
#include "locate/locator.h"

#include "core/limits.h"
#include "library/checks.h"
#include "locate/models.h"
#include "locate/yaw.h"
#include "sound/resample.h"
#include "table/table.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define SAME(public, inner) ((int)(public) == (int)(inner))
static_assert(SAME(PINNA_OK, ESTIMATE_OK) && SAME(PINNA_SILENT, ESTIMATE_SILENT) &&
                  SAME(PINNA_UNKNOWN, ESTIMATE_UNKNOWN) && SAME(PINNA_AMBIGUOUS, ESTIMATE_AMBIGUOUS) &&
                  SAME(PINNA_SPEECH, KIND_SPEECH) && SAME(PINNA_TRANSIENT, KIND_TRANSIENT) &&
                  SAME(PINNA_STEADY, KIND_STEADY) && SAME(PINNA_MOST_SOURCES, CUE_MOST_SOURCES) &&
                  SAME(PINNA_DIRECTIONS, ENGINE_PROFILE_STEPS) && SAME(PINNA_VOICE_RATE_HZ, CUE_RATE_HZ) &&
                  SAME(PINNA_VOICE_FRAMES, VOICE_HOP_FRAMES),
              "installed programs rely on the header's numbers");

enum { BLOCK_FRAMES = 1024 };
enum { TRIAL_HOPS = 128 }; /* of a source that is not yet believed, which are kept in case it comes to be */

/* A queue that keeps its room when it is emptied. */
struct backlog {
    char *items;
    size_t item_bytes, count, room, read;
};

struct kept_line {
    pinna_line line;
    struct estimate estimate;
    float evidence[PINNA_DIRECTIONS];
};

/* Puts the engine's voices at their times in the recording. */
struct voice_aligner {
    uint64_t hops;
    struct unproven_voice {
        uint32_t serial;
        size_t hops;
        float samples[TRIAL_HOPS][VOICE_HOP_FRAMES]; /* a ring, by the number of the hop */
    } trials[BEAMFORMER_SOURCES];
    uint32_t given[TRIAL_HOPS][BEAMFORMER_SOURCES]; /* likewise: the ids that each hop had */
};

struct pinna_locator {
    struct locator_config config;
    struct engine *engine;
    struct voice_aligner *aligner;
    struct backlog lines, voices, yaw;
    bool has_yaw_table, has_lost_voice;
    const struct kept_line *last_read;
    const char *name;
    char *json;

    /* Of the sound. */
    bool is_open;
    struct channel_layout layout;
    struct resampler resampler;
    uint64_t frames_fed, frames, line_count; /* frames is at the engine's rate */
    double told_yaw_s;
    float block[BLOCK_FRAMES * LIMIT_CHANNELS];
};

static void *backlog_add(struct backlog *backlog, struct error *err)
{
    if (backlog->count == backlog->room) {
        const size_t room = 2 * backlog->room + 16;
        char *more = memory_resize(backlog->items, room, backlog->item_bytes, err);
        if (!more)
            return NULL;
        backlog->items = more;
        backlog->room = room;
    }
    return backlog->items + backlog->count++ * backlog->item_bytes;
}

static const void *backlog_next(struct backlog *backlog)
{
    return backlog->read < backlog->count ? backlog->items + backlog->read++ * backlog->item_bytes : NULL;
}

/* A pinna_model is a struct model under its public name. */
pinna_model *pinna_model_load(const char *db, const char *array, pinna_error *err)
{
    struct error cause = {"a model needs db, which is a store, or array, for a microphone array without a calibration"};
    guard_planner();
    struct model *model = db || array ? model_choose(db, array, &cause) : NULL;
    if (!model)
        fail_publicly(err, &cause);
    return (pinna_model *)model;
}

void pinna_model_destroy(pinna_model *model)
{
    model_destroy((struct model *)model);
}

/* What lies before the sound's start, or past its end, is left out. */
static void give_voice(pinna_locator *locator, uint32_t id, uint64_t hop, const float *samples)
{
    const uint64_t start = hop * VOICE_HOP_FRAMES - VOICE_LAG_FRAMES;
    if (hop * VOICE_HOP_FRAMES < VOICE_LAG_FRAMES || start >= locator->frames)
        return;
    pinna_voice *voice = backlog_add(&locator->voices, &(struct error){0});
    locator->has_lost_voice |= !voice;
    if (!voice)
        return;
    *voice = (pinna_voice){id, start, .frames = (size_t)MIN(locator->frames - start, VOICE_HOP_FRAMES)};
    memcpy(voice->samples, samples, voice->frames * sizeof *samples);
}

/* Of the last hops, how many an id has been without sound for. A track that merges may take over another's id. */
static size_t hops_unheard(const struct voice_aligner *aligner, uint32_t id, size_t most)
{
    for (size_t age = 0; age < most; age++)
        for (size_t k = 0; k < BEAMFORMER_SOURCES; k++)
            if (aligner->given[(aligner->hops - 1 - age) % TRIAL_HOPS][k] == id)
                return age;
    return most;
}

static void align_voices(void *context, const struct voice_hop *hop)
{
    pinna_locator *locator = context;
    const uint64_t now = locator->aligner->hops++;
    uint32_t *given = memset(locator->aligner->given[now % TRIAL_HOPS], 0, sizeof *locator->aligner->given);
    give_voice(locator, 0, now, hop->talker);
    for (size_t k = 0; k < BEAMFORMER_SOURCES; k++) {
        const struct voice_of_source *voice = &hop->sources[k];
        struct unproven_voice *trial = &locator->aligner->trials[k];
        trial->hops = trial->serial == voice->serial ? MIN(trial->hops + 1, TRIAL_HOPS) : 1;
        trial->serial = voice->serial;
        memcpy(trial->samples[now % TRIAL_HOPS], voice->samples, sizeof voice->samples);
        if (!voice->id)
            continue;
        for (uint64_t then = now + 1 - hops_unheard(locator->aligner, voice->id, trial->hops); then <= now; then++)
            give_voice(locator, voice->id, then, trial->samples[then % TRIAL_HOPS]);
        given[k] = voice->id;
        trial->hops = 0;
    }
}

static bool renew_engine(pinna_locator *locator, struct error *err)
{
    const struct locator_config *config = &locator->config;
    struct engine *engine =
        engine_create(&(struct engine_config){config->model, config->settings, isnan(config->every_s),
                                              config->voices ? align_voices : NULL, locator},
                      err);
    if (!engine)
        return false;
    engine_destroy(locator->engine);
    locator->engine = engine;
    return true;
}

pinna_locator *locator_create(const struct locator_config *config, struct error *err)
{
    pinna_locator *locator = NEW(pinna_locator, 1, err);
    if (!locator)
        return NULL;
    locator->config = *config;
    locator->name = SOUND_NAME;
    locator->lines.item_bytes = sizeof(struct kept_line);
    locator->voices.item_bytes = sizeof(pinna_voice);
    locator->yaw.item_bytes = sizeof(struct yaw_reading);
    if ((!config->voices || (locator->aligner = NEW(struct voice_aligner, 1, err))) && renew_engine(locator, err))
        return locator;
    pinna_locator_destroy(locator);
    return NULL;
}

pinna_locator *locator_for_answers(const struct model *model, uint64_t channels, struct error *err)
{
    return locator_create(
        &(struct locator_config){model, .settings.playback = NO_PLAYBACK, .channels = channels, .every_s = NAN}, err);
}

static bool add_sectors(struct frame *frame, const char *list, struct error *err)
{
    for (size_t length; list && *(list += strspn(list, " ")); list += length) {
        char sector[100];
        length = strcspn(list, " ");
        snprintf(sector, sizeof sector, "%.*s", (int)MIN(length, sizeof sector), list);
        if (!frame_add_ignored(frame, sector, err))
            return false;
    }
    return true;
}

static bool configure(const pinna_locator_config *config, struct locator_config *settled, struct error *err)
{
    const double every_s = config->every_s == 0 ? LOCATOR_USUAL_EVERY_S : config->every_s;
    if (!(every_s >= LOCATOR_LEAST_EVERY_S && every_s <= LOCATOR_MOST_EVERY_S))
        return error_set(err, "every_s is %g; it must be %g to %g", every_s, LOCATOR_LEAST_EVERY_S,
                         LOCATOR_MOST_EVERY_S);
    if (config->whole && config->voices)
        return error_set(err, "voices come from tracked sources, so they cannot be had with whole");
    if (config->has_playback && (config->playback_channel < 0 || config->playback_channel >= LIMIT_CHANNELS))
        return error_set(err, "the playback channel is %d; it must be 0 to %d", config->playback_channel,
                         LIMIT_CHANNELS - 1);
    if (!config->has_playback && config->playback_channel)
        return error_set(err, "playback_channel is %d, but has_playback is not set", config->playback_channel);
    if (!(fabs(config->offset_deg) <= 360))
        return error_set(err, "offset_deg is %g; it must be -360 to 360", config->offset_deg);
    settled->settings = (struct engine_settings){{config->offset_deg, .clockwise = config->clockwise},
                                                 config->has_playback ? config->playback_channel : NO_PLAYBACK,
                                                 .turns = config->turns};
    settled->every_s = config->whole ? NAN : every_s;
    return (settled->model || error_set(err, "there is no model")) &&
           add_sectors(&settled->settings.frame, config->ignored, err);
}

pinna_locator *pinna_locator_create(const pinna_model *model, const pinna_locator_config *config, pinna_error *err)
{
    struct error cause;
    struct locator_config settled = {(const struct model *)model, .channels = config->used, .voices = config->voices,
                                     .evidence = true};
    pinna_locator *locator = configure(config, &settled, &cause) ? locator_create(&settled, &cause) : NULL;
    if (!locator)
        fail_publicly(err, &cause);
    else if (pinna_locator_restart(locator, config->rate_hz, config->channels, err))
        return locator;
    pinna_locator_destroy(locator);
    return NULL;
}

void pinna_locator_destroy(pinna_locator *locator)
{
    if (!locator)
        return;
    resampler_close(&locator->resampler);
    engine_destroy(locator->engine);
    free(locator->aligner);
    free(locator->lines.items);
    free(locator->voices.items);
    free(locator->yaw.items);
    cJSON_free(locator->json);
    free(locator);
}

void locator_name_sound(pinna_locator *locator, const char *name)
{
    locator->name = name;
}

static void clear_results(pinna_locator *locator)
{
    locator->lines.count = locator->lines.read = locator->voices.count = locator->voices.read = 0;
    locator->last_read = NULL;
    locator->has_lost_voice = false;
}

static bool check_open(const pinna_locator *locator, struct error *err)
{
    return locator->is_open || error_set(err, "%s has ended; restart the locator for another", locator->name);
}

static bool open_sound(pinna_locator *locator, int rate_hz, int channels, struct error *err)
{
    const uint64_t used = locator->config.channels;
    const bool remembers_voice = locator->aligner && locator->aligner->hops; /* in the talker's suppressor */
    if (!check_format(locator->name, rate_hz, channels, err) || (remembers_voice && !renew_engine(locator, err)))
        return false;
    if (remembers_voice)
        memset(locator->aligner, 0, sizeof *locator->aligner);
    engine_rewind(locator->engine);
    locator->layout = channel_layout_all(channels);
    if ((used && !channel_layout_choose(channels, used, &locator->layout, err)) ||
        !engine_restart(locator->engine, rate_hz, locator->layout, err))
        return error_prefix(err, "%s", locator->name);
    resampler_close(&locator->resampler);
    return resampler_open(&locator->resampler, rate_hz, CUE_RATE_HZ, channel_layout_count(locator->layout),
                          BLOCK_FRAMES, err);
}

bool pinna_locator_restart(pinna_locator *locator, int rate_hz, int channels, pinna_error *err)
{
    struct error cause;
    clear_results(locator);
    locator->frames_fed = locator->frames = locator->line_count = locator->yaw.read = 0;
    locator->yaw.count = locator->has_yaw_table ? locator->yaw.count : 0;
    locator->told_yaw_s = -INFINITY;
    locator->is_open = open_sound(locator, rate_hz, channels, &cause);
    return locator->is_open || fail_publicly(err, &cause);
}

static bool add_yaw(void *context, const struct table_record *record, struct error *err)
{
    const double *values = record->numbers;
    struct backlog *yaw = &((pinna_locator *)context)->yaw;
    if (yaw->count == LIMIT_YAW_ROWS)
        return error_set(err, "a table of angles may have at most %d rows", LIMIT_YAW_ROWS);
    if (yaw->count && values[0] < ((const struct yaw_reading *)yaw->items)[yaw->count - 1].time_s)
        return error_set(err, "the time, %.10g s, is before that of the last reading", values[0]);
    struct yaw_reading *reading = backlog_add(yaw, err);
    if (reading)
        *reading = (struct yaw_reading){values[0], values[1]};
    return reading;
}

bool locator_read_yaw(pinna_locator *locator, const char *path, struct error *err)
{
    static const struct table_column columns[] = {
        {"time", "seconds from the start of the sound", SECONDS, -1e6, 1e6, .need = TABLE_NEEDED},
        {"yaw", "degrees", DEGREES, -1e6, 1e6, .need = TABLE_NEEDED}};
    static const struct table_form form = {columns, COUNT_OF(columns), "such as 'time_s,yaw_deg'", .visit = add_yaw};
    locator->has_yaw_table = true;
    return table_read_records(path, &form, locator, err) &&
           (locator->yaw.count || error_set(err, "%s has no rows under its header", table_name(path)));
}

/* So that a sound may be endless, all that have been read go but the last. None is moved often. */
static void drop_old_items(struct backlog *backlog)
{
    if (backlog->read <= 1 + backlog->count / 2)
        return;
    backlog->count -= backlog->read - 1;
    memmove(backlog->items, backlog->items + (backlog->read - 1) * backlog->item_bytes,
            backlog->count * backlog->item_bytes);
    backlog->read = 1;
}

static bool turn(pinna_locator *locator, double time_s, double yaw_deg, struct error *err)
{
    if (!locator->config.settings.turns)
        return error_set(err, "the locator was created without turns, for a microphone that stands still");
    if (!isfinite(time_s) || !isfinite(yaw_deg))
        return error_set(err, "the yaw is %g degrees at %g s; both must be finite", yaw_deg, time_s);
    drop_old_items(&locator->yaw);
    return add_yaw(locator, &(struct table_record){.numbers = {time_s, yaw_deg}}, err);
}

bool pinna_locator_turn(pinna_locator *locator, double time_s, double yaw_deg, pinna_error *err)
{
    struct error cause;
    return (check_open(locator, &cause) && turn(locator, time_s, yaw_deg, &cause)) || fail_publicly(err, &cause);
}

/* The engine is told the first reading after the end of each block, and all before that. */
static void tell_yaw(pinna_locator *locator, double until_s)
{
    for (const struct yaw_reading *next; locator->told_yaw_s <= until_s && (next = backlog_next(&locator->yaw));) {
        engine_turn(locator->engine, next->time_s, next->deg);
        locator->told_yaw_s = next->time_s;
    }
}

static pinna_source public_source(const struct sound_source *source, struct frame frame)
{
    return (pinna_source){source->id,        (pinna_kind)source->kind, frame_azimuth_deg(frame, source->azimuth_deg),
                          source->sigma_deg, source->elevation_deg,    source->distance_m,
                          source->level_dbfs};
}

static bool keep_line(pinna_locator *locator, double time_s, struct error *err)
{
    static const struct sound_source nobody = {NAN, NAN, NAN, NAN, .level_dbfs = NAN};
    const struct frame frame = locator->config.settings.frame;
    struct kept_line *kept = backlog_add(&locator->lines, err);
    if (!kept)
        return false;
    kept->estimate = engine_estimate(locator->engine);
    const struct estimate *estimate = &kept->estimate;
    pinna_line *line = &kept->line;
    *line = (pinna_line){time_s,
                         (pinna_status)estimate->status,
                         estimate->level_dbfs,
                         estimate->source_count,
                         .talker = public_source(estimate->talker.id ? &estimate->talker : &nobody, frame),
                         .talker_is_speaking = estimate->talker.id && estimate->talker_is_speaking};
    for (size_t i = 0; i < PINNA_MOST_SOURCES; i++)
        line->sources[i] = public_source(i < estimate->source_count ? &estimate->sources[i] : &nobody, frame);
    for (size_t i = 0; i < COUNT_OF(line->candidates) && estimate->status == ESTIMATE_AMBIGUOUS; i++) {
        const struct candidate *candidate = &estimate->candidates[i];
        line->candidates[i] = (pinna_candidate){frame_azimuth_deg(frame, candidate->azimuth_deg), candidate->sigma_deg,
                                                candidate->probability};
    }
    snprintf(line->message, sizeof line->message, "%s", estimate->message);
    if (locator->config.evidence)
        engine_profile(locator->engine, kept->evidence);
    return true;
}

/* A block at the engine's rate. */
static bool play(pinna_locator *locator, struct sound block, struct error *err)
{
    for (size_t at = 0, count; at < block.frames; at += count) {
        const double due_s = (double)(locator->line_count + 1) * locator->config.every_s;
        const uint64_t due = isnan(due_s) ? UINT64_MAX : (uint64_t)llround(due_s * CUE_RATE_HZ);
        count = (size_t)MIN(block.frames - at, due - locator->frames);
        locator->frames += count;
        tell_yaw(locator, (double)locator->frames / CUE_RATE_HZ);
        engine_feed(locator->engine, block.samples + at * (size_t)block.channels, count);
        if (locator->frames < due)
            continue;
        locator->line_count++;
        if (!keep_line(locator, due_s, err))
            return false;
    }
    return true;
}

static bool check_voices(const pinna_locator *locator, struct error *err)
{
    return !locator->has_lost_voice || error_set(err, "out of memory");
}

static bool feed(pinna_locator *locator, const float *samples, size_t frames, struct error *err)
{
    struct sound block = {locator->block, .channels = locator->layout.offered}, converted;
    locator->frames_fed += frames;
    for (; frames > 0; frames -= block.frames, samples += sound_sample_count(block)) {
        block.frames = MIN(frames, BLOCK_FRAMES);
        memcpy(block.samples, samples, sound_sample_count(block) * sizeof *samples);
        sound_keep_channels(block, locator->layout.kept, block.samples);
        if (!resampler_convert(&locator->resampler, block.samples, block.frames, &converted, err) ||
            !play(locator, converted, err))
            return false;
    }
    return check_voices(locator, err);
}

bool pinna_locator_feed(pinna_locator *locator, const float *samples, size_t frames, pinna_error *err)
{
    struct error cause;
    clear_results(locator);
    if (!check_open(locator, &cause) ||
        !check_samples(locator->name, samples, frames * (size_t)locator->layout.offered, ENGINE_LOUDEST_SAMPLE, &cause))
        return fail_publicly(err, &cause);
    locator->is_open = feed(locator, samples, frames, &cause);
    return locator->is_open || fail_publicly(err, &cause);
}

static bool finish(pinna_locator *locator, struct error *err)
{
    static const float silence[LIMIT_CHANNELS];
    const bool whole = isnan(locator->config.every_s);
    struct sound rest;
    if (!resampler_convert(&locator->resampler, NULL, 0, &rest, err) || !play(locator, rest, err))
        return false;
    const double seconds = (double)locator->frames_fed / locator->resampler.from_hz;
    const double least_s = whole ? LIMIT_SHORTEST_MS / 1e3 : locator->config.every_s;
    if (seconds < least_s - 1e-4)
        return error_set(err, "%s: is only %.3g s long; at least %g s are needed", locator->name, seconds, least_s);
    for (size_t n = 0; locator->aligner && n < VOICE_WINDOW_FRAMES; n++) /* until all of the voices have come out */
        engine_feed(locator->engine, silence, 1);
    return whole ? keep_line(locator, NAN, err) : check_voices(locator, err);
}

bool pinna_locator_finish(pinna_locator *locator, pinna_error *err)
{
    struct error cause;
    clear_results(locator);
    const bool done = check_open(locator, &cause) && finish(locator, &cause);
    locator->is_open = false;
    return done || fail_publicly(err, &cause);
}

uint64_t locator_frames(const pinna_locator *locator)
{
    return locator->frames;
}

const pinna_line *pinna_locator_next_line(pinna_locator *locator)
{
    const struct kept_line *kept = backlog_next(&locator->lines);
    return kept ? &(locator->last_read = kept)->line : NULL;
}

const pinna_voice *pinna_locator_next_voice(pinna_locator *locator)
{
    return backlog_next(&locator->voices);
}

const struct estimate *locator_estimate(const pinna_locator *locator)
{
    return &locator->last_read->estimate;
}

bool locator_add_to_json(const pinna_locator *locator, cJSON *line)
{
    const double time_s = locator->last_read->line.time_s;
    return (isnan(time_s) || cJSON_AddNumberToObject(line, "time_s", round(1e3 * time_s) / 1e3)) &&
           estimate_add_to_json(locator_estimate(locator), locator->config.settings.frame, line);
}

const char *pinna_locator_json(pinna_locator *locator, pinna_error *err)
{
    cJSON *line = locator->last_read ? cJSON_CreateObject() : NULL;
    cJSON_free(locator->json);
    locator->json = line && locator_add_to_json(locator, line) ? cJSON_PrintUnformatted(line) : NULL;
    cJSON_Delete(line);
    if (!locator->json)
        fail_publicly(err,
                      locator->last_read ? &(struct error){"out of memory"} : &(struct error){"no line has been read"});
    return locator->json;
}

const float *pinna_locator_evidence(const pinna_locator *locator)
{
    return locator->last_read ? locator->last_read->evidence : NULL;
}
