#include "locate/recording.h"

#include "core/limits.h"
#include "sound/sound_file.h"
#include "table/table.h"

#include <stdlib.h>

enum { BLOCKS_PER_S = 20 }; /* so that a pipe's track is prompt */
enum { TRIAL_HOPS = 128 };  /* of a source that is not yet believed, which are kept in case it comes to be */

/* Puts the engine's voices at their times in the recording. */
struct voice_aligner {
    uint64_t hops;
    struct unproven_voice {
        uint32_t serial;
        size_t hops;
        float samples[TRIAL_HOPS][VOICE_HOP_FRAMES]; /* a ring, by the number of the hop */
    } trials[BEAMFORMER_SOURCES];
    uint32_t given[TRIAL_HOPS][BEAMFORMER_SOURCES]; /* likewise: the ids that each hop had */
    bool has_failed;
    struct error err;
};

/* What lies before the sound's start, or past its end, is left out. */
static void give_voice(const struct recording_job *job, uint32_t id, uint64_t hop, const float *samples)
{
    struct voice_aligner *aligner = job->aligner;
    const uint64_t start = hop * VOICE_HOP_FRAMES - VOICE_LAG_FRAMES;
    if (!aligner->has_failed && hop * VOICE_HOP_FRAMES >= VOICE_LAG_FRAMES && start < job->frames)
        aligner->has_failed = !job->hear(job->context, id, start, samples,
                                         (size_t)MIN(job->frames - start, VOICE_HOP_FRAMES), &aligner->err);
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
    const struct recording_job *job = context;
    const uint64_t now = job->aligner->hops++;
    uint32_t *given = memset(job->aligner->given[now % TRIAL_HOPS], 0, sizeof *job->aligner->given);
    give_voice(job, 0, now, hop->talker);
    for (size_t k = 0; k < BEAMFORMER_SOURCES; k++) {
        const struct voice_of_source *voice = &hop->sources[k];
        struct unproven_voice *trial = &job->aligner->trials[k];
        trial->hops = trial->serial == voice->serial ? MIN(trial->hops + 1, TRIAL_HOPS) : 1;
        trial->serial = voice->serial;
        memcpy(trial->samples[now % TRIAL_HOPS], voice->samples, sizeof voice->samples);
        if (!voice->id)
            continue;
        for (uint64_t then = now + 1 - hops_unheard(job->aligner, voice->id, trial->hops); then <= now; then++)
            give_voice(job, voice->id, then, trial->samples[then % TRIAL_HOPS]);
        given[k] = voice->id;
        trial->hops = 0;
    }
}

bool recording_job_open(struct recording_job *job, struct engine_config config, struct error *err)
{
    config.whole = isnan(job->every_s);
    if (job->hear) {
        config.listener = align_voices;
        config.context = job;
    }
    return (!job->hear || (job->aligner = NEW(struct voice_aligner, 1, err))) &&
           (job->engine = engine_create(&config, err));
}

void recording_job_close(struct recording_job *job)
{
    engine_destroy(job->engine);
    free(job->aligner);
    free(job->yaw);
    *job = (struct recording_job){.channels = job->channels,
                                  .every_s = job->every_s,
                                  .visit = job->visit,
                                  .hear = job->hear,
                                  .context = job->context};
}

struct recording_job recording_job_for_answers(const struct model *model, uint64_t channels, struct error *err)
{
    struct recording_job job = {.channels = channels, .every_s = NAN};
    recording_job_open(&job, (struct engine_config){model, .settings.playback = NO_PLAYBACK}, err);
    return job;
}

bool recording_add_yaw(struct recording_job *job, struct yaw_reading reading, struct error *err)
{
    if (job->yaw_count == LIMIT_YAW_ROWS)
        return error_set(err, "a table of angles may have at most %d rows", LIMIT_YAW_ROWS);
    if (job->yaw_count && reading.time_s < job->yaw[job->yaw_count - 1].time_s)
        return error_set(err, "the time, %.10g s, is before that of the last reading", reading.time_s);
    if (job->yaw_count == job->yaw_room) {
        const size_t room = 2 * job->yaw_room + YAW_READINGS;
        struct yaw_reading *more = memory_resize(job->yaw, room, sizeof *more, err);
        if (!more)
            return false;
        job->yaw = more;
        job->yaw_room = room;
    }
    job->yaw[job->yaw_count++] = reading;
    return true;
}

static bool add_yaw_row(void *job, const double *values, struct error *err)
{
    return recording_add_yaw(job, (struct yaw_reading){values[0], values[1]}, err);
}

bool recording_read_yaw(struct recording_job *job, const char *path, struct error *err)
{
    static const struct quantity columns[] = {{"time", "seconds from the start of the sound", SECONDS, -1e6, 1e6, true},
                                              {"yaw", "degrees", DEGREES, -1e6, 1e6, true}};
    return quantities_read(path, columns, COUNT_OF(columns), "time_s,yaw_deg", add_yaw_row, job, err) &&
           (job->yaw_count || error_set(err, "%s has no rows under its header", table_name(path)));
}

/* The engine is told the first reading after the end of each block, and all before that. */
static void tell_yaw(struct recording_state *recording, double until_s)
{
    const struct recording_job *job = recording->job;
    while (recording->next_yaw < job->yaw_count &&
           (recording->next_yaw == 0 || job->yaw[recording->next_yaw - 1].time_s <= until_s)) {
        const struct yaw_reading *reading = &job->yaw[recording->next_yaw++];
        engine_turn(job->engine, reading->time_s, reading->deg);
    }
}

void recording_drop_old_yaw(struct recording_state *recording)
{
    struct recording_job *job = recording->job;
    if (recording->next_yaw <= 1 + job->yaw_count / 2) /* so that no reading is moved often */
        return;
    job->yaw_count -= recording->next_yaw - 1;
    memmove(job->yaw, job->yaw + recording->next_yaw - 1, job->yaw_count * sizeof *job->yaw);
    recording->next_yaw = 1;
}

static bool feed_engine(const struct recording_job *job, const float *samples, size_t frames, struct error *err)
{
    engine_feed(job->engine, samples, frames);
    return !job->aligner || !job->aligner->has_failed || error_set(err, "%s", job->aligner->err.message);
}

static bool estimate(struct recording_job *job, double time_s, struct error *err)
{
    job->last = engine_estimate(job->engine);
    return !job->visit || job->visit(job->context, time_s, &job->last, err);
}

/* A block at the engine's rate. */
static bool play(struct recording_state *recording, struct sound block, struct error *err)
{
    struct recording_job *job = recording->job;
    for (size_t at = 0, count; at < block.frames; at += count) {
        const double due_s = (double)(recording->lines + 1) * job->every_s;
        const uint64_t due = isnan(due_s) ? UINT64_MAX : (uint64_t)llround(due_s * CUE_RATE_HZ);
        count = (size_t)MIN(block.frames - at, due - job->frames);
        job->frames += count;
        tell_yaw(recording, (double)job->frames / CUE_RATE_HZ);
        if (!feed_engine(job, block.samples + at * (size_t)block.channels, count, err))
            return false;
        if (job->frames < due)
            continue;
        recording->lines++;
        if (!estimate(job, due_s, err))
            return false;
    }
    return true;
}

bool recording_start(struct recording_state *recording, struct recording_job *job, const char *name, int rate_hz,
                     int channels, struct error *err)
{
    *recording = (struct recording_state){job, name, rate_hz, channel_layout_all(channels),
                                          .block_frames = (size_t)rate_hz / BLOCKS_PER_S};
    job->frames = 0;
    if (job->aligner)
        memset(job->aligner, 0, sizeof *job->aligner);
    engine_rewind(job->engine);
    if ((job->channels && !channel_layout_choose(channels, job->channels, &recording->layout, err)) ||
        !engine_restart(job->engine, rate_hz, recording->layout, err))
        return error_prefix(err, "%s", name);
    return (recording->block = NEW(float, recording->block_frames *(size_t)channels, err)) &&
           intake_open(&recording->intake, rate_hz, channel_layout_count(recording->layout), recording->block_frames,
                       err);
}

void recording_close(struct recording_state *recording)
{
    intake_close(&recording->intake);
    free(recording->block);
    *recording = (struct recording_state){0};
}

bool recording_feed(struct recording_state *recording, const float *samples, size_t frames, struct error *err)
{
    const int channels = recording->layout.offered;
    struct sound block = {recording->block, 0, recording->rate_hz, channels}, converted;
    for (; frames > 0; frames -= block.frames, samples += sound_sample_count(block)) {
        block.frames = MIN(frames, recording->block_frames);
        if (samples != block.samples)
            memcpy(block.samples, samples, sound_sample_count(block) * sizeof *samples);
        sound_keep_channels(block, recording->layout.kept, block.samples);
        recording->frames_fed += block.frames;
        if (!intake_convert(&recording->intake, block.samples, block.frames, &converted, err) ||
            !play(recording, converted, err))
            return false;
    }
    return true;
}

bool recording_finish(struct recording_state *recording, struct error *err)
{
    static const float silence[LIMIT_CHANNELS];
    struct recording_job *job = recording->job;
    for (struct sound rest = {.frames = 1}; rest.frames;)
        if (!intake_convert(&recording->intake, recording->block, 0, &rest, err) || !play(recording, rest, err))
            return false;
    const double seconds = (double)recording->frames_fed / recording->rate_hz;
    const double least_s = isnan(job->every_s) ? LIMIT_SHORTEST_MS / 1e3 : job->every_s;
    if (seconds < least_s - 1e-4)
        return error_set(err, "%s: is only %.3g s long; at least %g s are needed", recording->name, seconds, least_s);
    for (size_t n = 0; job->hear && n < VOICE_WINDOW_FRAMES; n++) /* until all of the voices have come out */
        if (!feed_engine(job, silence, 1, err))
            return false;
    return !isnan(job->every_s) || estimate(job, NAN, err);
}

bool recording_run(struct recording_job *job, const char *path, struct error *err)
{
    struct sound_reader *reader = sound_reader_open(path, err);
    if (!reader)
        return false;
    const struct sound_format format = sound_reader_format(reader);
    struct recording_state recording;
    bool done = recording_start(&recording, job, path, format.rate_hz, format.channels, err);
    for (size_t got = recording.block_frames; done && got == recording.block_frames;)
        done = sound_reader_read(reader, recording.block, recording.block_frames, &got, err) &&
               recording_feed(&recording, recording.block, got, err);
    done = done && recording_finish(&recording, err);
    recording_close(&recording);
    sound_reader_close(reader);
    return done;
}

bool recording_run_sound(struct recording_job *job, const char *name, struct sound sound, struct error *err)
{
    struct recording_state recording;
    const bool done = recording_start(&recording, job, name, sound.rate_hz, sound.channels, err) &&
                      recording_feed(&recording, sound.samples, sound.frames, err) && recording_finish(&recording, err);
    recording_close(&recording);
    return done;
}

bool recording_add_to_json(double time_s, const struct estimate *estimate, struct frame frame, cJSON *line)
{
    return (isnan(time_s) || cJSON_AddNumberToObject(line, "time_s", round(1e3 * time_s) / 1e3)) &&
           estimate_add_to_json(estimate, frame, line);
}
