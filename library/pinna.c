/* The public calls. They check and convert what goes in and comes out; the work is done where the commands do it. */
#include "library/pinna.h"

#include "core/limits.h"
#include "core/suppress/recording.h"
#include "core/vector.h"
#include "locate/models.h"
#include "locate/recording.h"

#include <assert.h>
#include <fftw3.h>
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

#define SOUND_NAME "the sound"
#define EXAMPLES_NAME "the recording of examples"

/* Past these, a sample would be taken for silence. */
#define LOUDEST_TO_LOCATE 1e4F
#define LOUDEST_TO_SUPPRESS 1e10F

const char *pinna_version(void)
{
    return PINNA_VERSION;
}

static bool fail(pinna_error *err, const struct error *cause)
{
    if (err)
        snprintf(err->message, sizeof err->message, "%s", cause->message);
    return false;
}

/* The host may plan transforms of its own, in other threads. */
static void guard_planner(void)
{
    fftwf_make_planner_thread_safe();
}

static bool check_format(int rate_hz, int channels, struct error *err)
{
    if (rate_hz < LIMIT_LOWEST_RATE_HZ || rate_hz > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, SOUND_NAME " has a rate of %d Hz; it must be %d to %d Hz", rate_hz, LIMIT_LOWEST_RATE_HZ,
                         LIMIT_HIGHEST_RATE_HZ);
    return (channels >= 1 && channels <= LIMIT_CHANNELS) ||
           error_set(err, SOUND_NAME " has %d channels; it must have 1 to %d", channels, LIMIT_CHANNELS);
}

VECTORISED static bool check_samples(const char *name, const float *samples, size_t count, float loudest,
                                     struct error *err)
{
    int usable = 1;
    for (size_t i = 0; i < count; i++)
        usable &= fabsf(samples[i]) <= loudest;
    for (size_t i = 0; !usable; i++)
        if (!(fabsf(samples[i]) <= loudest))
            return error_set(err, "%s has a sample that is %g; samples must be numbers whose full scale is 1", name,
                             samples[i]);
    return true;
}

/* A pinna_model is a struct model under its public name. */
pinna_model *pinna_model_load(const char *db, const char *array, pinna_error *err)
{
    struct error cause = {"a model needs db, which is a store, or array, for a microphone array without a calibration"};
    guard_planner();
    struct model *model = db || array ? model_choose(db, array, &cause) : NULL;
    if (!model)
        fail(err, &cause);
    return (pinna_model *)model;
}

void pinna_model_destroy(pinna_model *model)
{
    model_destroy((struct model *)model);
}

/* What a block has completed. It keeps its room from block to block. */
struct backlog {
    char *items;
    size_t item_bytes, count, room, read;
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

struct kept_line {
    pinna_line line;
    struct estimate estimate;
    float evidence[PINNA_DIRECTIONS];
};

struct pinna_locator {
    struct engine_config config;
    struct recording_job job;
    struct recording_state recording; /* closed once the sound has ended or failed */
    struct backlog lines, voices;
    const struct kept_line *last_read;
    char *json;
};

static pinna_source public_source(const struct sound_source *source, struct frame frame)
{
    return (pinna_source){source->id,        (pinna_kind)source->kind, frame_azimuth_deg(frame, source->azimuth_deg),
                          source->sigma_deg, source->elevation_deg,    source->distance_m,
                          source->level_dbfs};
}

static bool keep_line(void *context, double time_s, const struct estimate *estimate, struct error *err)
{
    static const struct sound_source nobody = {NAN, NAN, NAN, NAN, .level_dbfs = NAN};
    pinna_locator *locator = context;
    const struct frame frame = locator->config.settings.frame;
    struct kept_line *kept = backlog_add(&locator->lines, err);
    if (!kept)
        return false;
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
    kept->estimate = *estimate;
    engine_profile(locator->job.engine, kept->evidence);
    return true;
}

static bool keep_voice(void *context, uint32_t id, uint64_t start, const float *samples, size_t frames,
                       struct error *err)
{
    pinna_voice *voice = backlog_add(&((pinna_locator *)context)->voices, err);
    if (!voice)
        return false;
    *voice = (pinna_voice){id, start, .frames = frames};
    memcpy(voice->samples, samples, frames * sizeof *samples);
    return true;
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

static bool configure(pinna_locator *locator, const pinna_locator_config *config, struct error *err)
{
    const double every_s = config->every_s == 0 ? RECORDING_USUAL_EVERY_S : config->every_s;
    if (!(every_s >= RECORDING_LEAST_EVERY_S && every_s <= RECORDING_MOST_EVERY_S))
        return error_set(err, "every_s is %g; it must be %g to %g", every_s, RECORDING_LEAST_EVERY_S,
                         RECORDING_MOST_EVERY_S);
    if (config->whole && config->voices)
        return error_set(err, "voices come from tracked sources, so they cannot be had with whole");
    if (config->has_playback && (config->playback_channel < 0 || config->playback_channel >= LIMIT_CHANNELS))
        return error_set(err, "the playback channel is %d; it must be 0 to %d", config->playback_channel,
                         LIMIT_CHANNELS - 1);
    if (!config->has_playback && config->playback_channel)
        return error_set(err, "playback_channel is %d, but has_playback is not set", config->playback_channel);
    if (!(fabs(config->offset_deg) <= 360))
        return error_set(err, "offset_deg is %g; it must be -360 to 360", config->offset_deg);
    locator->config.settings = (struct engine_settings){{config->offset_deg, .clockwise = config->clockwise},
                                                        config->has_playback ? config->playback_channel : NO_PLAYBACK,
                                                        .turns = config->turns};
    locator->job = (struct recording_job){.channels = config->used,
                                          .every_s = config->whole ? NAN : every_s,
                                          .visit = keep_line,
                                          .hear = config->voices ? keep_voice : NULL,
                                          .context = locator};
    locator->lines.item_bytes = sizeof(struct kept_line);
    locator->voices.item_bytes = sizeof(pinna_voice);
    return add_sectors(&locator->config.settings.frame, config->ignored, err);
}

pinna_locator *pinna_locator_create(const pinna_model *model, const pinna_locator_config *config, pinna_error *err)
{
    struct error cause;
    pinna_locator *locator = model || error_set(&cause, "there is no model") ? NEW(pinna_locator, 1, &cause) : NULL;
    if (locator)
        locator->config.model = (const struct model *)model;
    if (!locator || !configure(locator, config, &cause))
        fail(err, &cause);
    else if (pinna_locator_restart(locator, config->rate_hz, config->channels, err))
        return locator;
    pinna_locator_destroy(locator);
    return NULL;
}

void pinna_locator_destroy(pinna_locator *locator)
{
    if (!locator)
        return;
    recording_close(&locator->recording);
    recording_job_close(&locator->job);
    free(locator->lines.items);
    free(locator->voices.items);
    cJSON_free(locator->json);
    free(locator);
}

static void clear_backlogs(pinna_locator *locator)
{
    locator->lines.count = locator->lines.read = locator->voices.count = locator->voices.read = 0;
    locator->last_read = NULL;
}

static bool is_open(const pinna_locator *locator, struct error *err)
{
    return locator->recording.job || error_set(err, SOUND_NAME " has ended; restart the locator for another");
}

/* Ends a sound that cannot go on. */
static bool abandon(pinna_locator *locator, pinna_error *err, const struct error *cause)
{
    recording_close(&locator->recording);
    return fail(err, cause);
}

bool pinna_locator_restart(pinna_locator *locator, int rate_hz, int channels, pinna_error *err)
{
    struct error cause;
    struct recording_job *job = &locator->job;
    clear_backlogs(locator);
    recording_close(&locator->recording);
    job->yaw_count = 0;
    if (job->hear) /* the talker's suppressor would remember the last sound */
        recording_job_close(job);
    return (check_format(rate_hz, channels, &cause) &&
            (job->engine || recording_job_open(job, locator->config, &cause)) &&
            recording_start(&locator->recording, job, SOUND_NAME, rate_hz, channels, &cause)) ||
           abandon(locator, err, &cause);
}

bool pinna_locator_feed(pinna_locator *locator, const float *samples, size_t frames, pinna_error *err)
{
    struct error cause;
    clear_backlogs(locator);
    if (!is_open(locator, &cause) ||
        !check_samples(SOUND_NAME, samples, frames * (size_t)locator->recording.layout.offered, LOUDEST_TO_LOCATE,
                       &cause))
        return fail(err, &cause);
    return recording_feed(&locator->recording, samples, frames, &cause) || abandon(locator, err, &cause);
}

bool pinna_locator_finish(pinna_locator *locator, pinna_error *err)
{
    struct error cause;
    clear_backlogs(locator);
    const bool done = is_open(locator, &cause) && recording_finish(&locator->recording, &cause);
    recording_close(&locator->recording);
    return done || fail(err, &cause);
}

static bool turn(pinna_locator *locator, struct yaw_reading reading, struct error *err)
{
    if (!locator->config.settings.turns)
        return error_set(err, "the locator was created without turns, for a microphone that stands still");
    if (!isfinite(reading.time_s) || !isfinite(reading.deg))
        return error_set(err, "the yaw is %g degrees at %g s; both must be finite", reading.deg, reading.time_s);
    recording_drop_old_yaw(&locator->recording);
    return recording_add_yaw(&locator->job, reading, err);
}

bool pinna_locator_turn(pinna_locator *locator, double time_s, double yaw_deg, pinna_error *err)
{
    struct error cause;
    return (is_open(locator, &cause) && turn(locator, (struct yaw_reading){time_s, yaw_deg}, &cause)) ||
           fail(err, &cause);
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

const char *pinna_locator_json(pinna_locator *locator, pinna_error *err)
{
    const struct kept_line *kept = locator->last_read;
    cJSON *line = kept ? cJSON_CreateObject() : NULL;
    cJSON_free(locator->json);
    locator->json =
        line && recording_add_to_json(kept->line.time_s, &kept->estimate, locator->config.settings.frame, line)
            ? cJSON_PrintUnformatted(line)
            : NULL;
    cJSON_Delete(line);
    if (!locator->json)
        fail(err, kept ? &(struct error){"out of memory"} : &(struct error){"no line has been read"});
    return locator->json;
}

const float *pinna_locator_evidence(const pinna_locator *locator)
{
    return locator->last_read ? locator->last_read->evidence : NULL;
}

static bool check_suppressor(const pinna_suppressor_config *config, struct error *err)
{
    if (!check_format(config->rate_hz, config->channels, err))
        return false;
    if (config->rate_hz * config->channels > LIMIT_SAMPLES_PER_SECOND)
        return error_set(err, SOUND_NAME " has %d channels at %d Hz; the limit is %d samples a second in all",
                         config->channels, config->rate_hz, LIMIT_SAMPLES_PER_SECOND);
    if (config->examples && config->example_frames > (size_t)config->rate_hz * LIMIT_EXAMPLE_SECONDS)
        return error_set(err, EXAMPLES_NAME " is longer than the limit of %d s", LIMIT_EXAMPLE_SECONDS);
    if (!(config->depth_db >= 0 && config->depth_db <= SUPPRESS_MOST_DEPTH_DB))
        return error_set(err, "depth_db is %g; it must be 0 to %d", config->depth_db, SUPPRESS_MOST_DEPTH_DB);
    return !config->examples ||
           check_samples(EXAMPLES_NAME, config->examples, config->example_frames, LOUDEST_TO_SUPPRESS, err);
}

/* The caller destroys *examples, also after a failure. */
static bool configure_stream(const pinna_suppressor_config *config, struct stream_config *stream,
                             struct examples **examples, struct error *err)
{
    union {
        const float *given;
        float *only_read;
    } samples = {config->examples};
    guard_planner();
    if (!check_suppressor(config, err))
        return false;
    if (config->examples && !(*examples = examples_learn(
                                  (struct sound){samples.only_read, config->example_frames, config->rate_hz, 1}, err)))
        return error_prefix(err, EXAMPLES_NAME);
    const float depth_db = config->depth_db == 0 ? SUPPRESS_DEFAULT_DEPTH_DB : (float)config->depth_db;
    *stream = (struct stream_config){
        config->rate_hz, {SUPPRESS_ALL, config->transients_only, depth_db}, *examples, (size_t)config->channels};
    return true;
}

static bool clean_whole(struct stream_config config, const float *input, float *output, size_t frames,
                        struct error *err)
{
    struct cleaner cleaner;
    const size_t channels = config.channels;
    const bool ready = cleaner_open(&cleaner, &config, false, err);
    while (ready && frames && !cleaner_is_done(&cleaner)) {
        const struct sound room = cleaner_next_block(&cleaner);
        const size_t count = MIN(room.frames, frames - cleaner.frames_read), at = cleaner.frames_given;
        memcpy(room.samples, input + cleaner.frames_read * channels, count * channels * sizeof *input);
        const struct cleaned_block block = cleaner_clean(&cleaner, count, NULL, NULL);
        memcpy(output + at * channels, block.cleaned, block.frames * channels * sizeof *output);
    }
    cleaner_close(&cleaner);
    return ready;
}

bool pinna_suppress(const pinna_suppressor_config *config, const float *input, float *output, size_t frames,
                    pinna_error *err)
{
    struct error cause;
    struct stream_config stream;
    struct examples *examples = NULL;
    const bool done = configure_stream(config, &stream, &examples, &cause) &&
                      check_samples(SOUND_NAME, input, frames * stream.channels, LOUDEST_TO_SUPPRESS, &cause) &&
                      clean_whole(stream, input, output, frames, &cause);
    examples_destroy(examples);
    return done || fail(err, &cause);
}

/* A pinna_suppressor is a struct stream under its public name. */
pinna_suppressor *pinna_suppressor_create(const pinna_suppressor_config *config, pinna_error *err)
{
    struct error cause;
    struct stream_config settled;
    struct examples *examples = NULL;
    struct stream *stream =
        configure_stream(config, &settled, &examples, &cause) ? stream_create(&settled, &cause) : NULL;
    examples_destroy(examples);
    if (!stream)
        fail(err, &cause);
    return (pinna_suppressor *)stream;
}

void pinna_suppressor_destroy(pinna_suppressor *suppressor)
{
    stream_destroy((struct stream *)suppressor);
}

void pinna_suppressor_process(pinna_suppressor *suppressor, const float *input, float *output, size_t frames)
{
    stream_process((struct stream *)suppressor, input, output, frames);
}

size_t pinna_suppressor_delay_frames(const pinna_suppressor *suppressor)
{
    return stream_delay_frames((const struct stream *)suppressor);
}
