#include "locate/recording.h"

#include "core/limits.h"
#include "locate/intake.h"
#include "sound/sound_file.h"
#include "table/quantity.h"

#include <stdlib.h>

enum { BLOCKS_PER_S = 20 }; /* so that a pipe's track is prompt */

struct playing {
    struct recording_job *job;
    const char *name;
    struct sound_reader *reader; /* NULL for a sound in memory */
    struct sound sound;
    struct channel_layout layout;
    struct intake intake;
    float *block;
    size_t block_frames, frames_read, lines, next_yaw;
    bool has_ended;
};

/* The engine is told the angle at the end of each block, and all readings before that. */
static void tell_yaw(struct playing *playing, double until_s)
{
    const struct recording_job *job = playing->job;
    while (playing->next_yaw < job->yaw_count &&
           (playing->next_yaw == 0 || job->yaw[playing->next_yaw - 1].time_s < until_s)) {
        const struct yaw_reading *reading = &job->yaw[playing->next_yaw++];
        engine_turn(job->engine, reading->time_s, reading->deg);
    }
}

static bool estimate(struct recording_job *job, double time_s, struct error *err)
{
    job->last = engine_estimate(job->engine);
    return !job->visit || job->visit(job->context, time_s, &job->last, err);
}

static bool feed(struct playing *playing, struct sound block, struct error *err)
{
    struct recording_job *job = playing->job;
    for (size_t at = 0, count; at < block.frames; at += count) {
        const double due_s = (double)(playing->lines + 1) * job->every_s;
        const uint64_t due = isnan(due_s) ? UINT64_MAX : (uint64_t)llround(due_s * CUE_RATE_HZ);
        count = (size_t)MIN(block.frames - at, due - job->frames);
        job->frames += count;
        tell_yaw(playing, (double)job->frames / CUE_RATE_HZ);
        engine_feed(job->engine, block.samples + at * (size_t)block.channels, count);
        if (job->frames < due)
            continue;
        playing->lines++;
        if (!estimate(job, due_s, err))
            return false;
    }
    return true;
}

static bool read_block(struct playing *playing, struct sound *block, struct error *err)
{
    *block = (struct sound){playing->block, 0, playing->sound.rate_hz, playing->sound.channels};
    if (!playing->reader) {
        block->samples = playing->sound.samples + playing->frames_read * (size_t)block->channels;
        block->frames = MIN(playing->block_frames, playing->sound.frames - playing->frames_read);
    } else if (!playing->has_ended &&
               !sound_reader_read(playing->reader, block->samples, playing->block_frames, &block->frames, err)) {
        return false;
    }
    playing->frames_read += block->frames;
    playing->has_ended = block->frames < playing->block_frames;
    if (channel_layout_count(playing->layout) < block->channels)
        *block = sound_keep_channels(*block, playing->layout.kept, playing->block);
    return true;
}

static bool start(struct playing *playing, struct error *err)
{
    struct recording_job *job = playing->job;
    const struct sound *sound = &playing->sound;
    playing->layout = channel_layout_all(sound->channels);
    job->frames = 0;
    engine_rewind(job->engine);
    if ((job->channels && !channel_layout_choose(sound->channels, job->channels, &playing->layout, err)) ||
        !engine_restart(job->engine, sound->rate_hz, playing->layout, err))
        return error_prefix(err, "%s", playing->name);
    playing->block_frames = (size_t)sound->rate_hz / BLOCKS_PER_S;
    return (playing->block = NEW(float, playing->block_frames *(size_t)sound->channels, err)) &&
           intake_open(&playing->intake, sound->rate_hz, channel_layout_count(playing->layout), playing->block_frames,
                       err);
}

static bool finish(struct playing *playing, struct error *err)
{
    static const float silence[LIMIT_CHANNELS];
    struct recording_job *job = playing->job;
    const double seconds = (double)playing->frames_read / playing->sound.rate_hz;
    const double least_s = isnan(job->every_s) ? LIMIT_SHORTEST_MS / 1e3 : job->every_s;
    if (seconds < least_s - 1e-4)
        return error_set(err, "%s: is only %.3g s long; at least %g s are needed", playing->name, seconds, least_s);
    for (size_t n = 0; job->flushes && n < VOICE_WINDOW_FRAMES; n++)
        engine_feed(job->engine, silence, 1);
    return !isnan(job->every_s) || estimate(job, NAN, err);
}

static bool run(struct playing *playing, struct error *err)
{
    struct sound block = {.frames = 1}, converted = {0};
    bool done = start(playing, err);
    while (done && (block.frames || converted.frames))
        done = read_block(playing, &block, err) &&
               intake_convert(&playing->intake, block.samples, block.frames, &converted, err) &&
               feed(playing, converted, err);
    intake_close(&playing->intake);
    free(playing->block);
    return done && finish(playing, err);
}

bool recording_run(struct recording_job *job, const char *path, struct error *err)
{
    struct playing playing = {job, path, .reader = sound_reader_open(path, err)};
    if (!playing.reader)
        return false;
    const struct sound_format format = sound_reader_format(playing.reader);
    playing.sound = (struct sound){.rate_hz = format.rate_hz, .channels = format.channels};
    const bool done = run(&playing, err);
    sound_reader_close(playing.reader);
    return done;
}

bool recording_run_sound(struct recording_job *job, const char *name, struct sound sound, struct error *err)
{
    return run(&(struct playing){job, name, .sound = sound}, err);
}

struct recording_job recording_job_for_answers(const struct model *model, uint64_t channels, struct error *err)
{
    const struct engine_config config = {model, {.playback = NO_PLAYBACK}, .whole = true};
    return (struct recording_job){engine_create(&config, err), channels, .every_s = NAN};
}

static bool add_yaw(void *context, const double *values, struct error *err)
{
    struct recording_job *job = context;
    const size_t count = job->yaw_count;
    if (count == LIMIT_YAW_ROWS)
        return error_set(err, "a table of angles may have at most %d rows", LIMIT_YAW_ROWS);
    if (count && values[0] < job->yaw[count - 1].time_s)
        return error_set(err, "the time, %.10g s, is before that of the row above", values[0]);
    if (!(count & (count - 1))) {
        struct yaw_reading *more = memory_resize(job->yaw, 2 * count + 1, sizeof *more, err);
        if (!more)
            return false;
        job->yaw = more;
    }
    job->yaw[job->yaw_count++] = (struct yaw_reading){values[0], values[1]};
    return true;
}

bool recording_read_yaw(struct recording_job *job, const char *path, struct error *err)
{
    static const struct quantity columns[] = {{"time", "seconds from the start of the sound", SECONDS, -1e6, 1e6, true},
                                              {"yaw", "degrees", DEGREES, -1e6, 1e6, true}};
    return quantities_read(path, columns, COUNT_OF(columns), "time_s,yaw_deg", add_yaw, job, err) &&
           (job->yaw_count || error_set(err, "%s has no rows under its header", table_name(path)));
}
