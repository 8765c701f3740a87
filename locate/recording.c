#include "locate/recording.h"

#include "core/limits.h"
#include "locate/locator.h"
#include "locate/tracker.h"
#include "sound/resample.h"
#include "sound/sound_file.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_FRAMES = 4096 };

/* The tracker decides when to let go at each estimate, so it is asked this often however few are reported. */
static const double LONGEST_TICK_S = 0.25;

struct recordings {
    const struct model *model;
    int channel;
    struct locator *locator;
    struct analyser *analyser;
};

/* A file as blocks at the locator's rate. */
struct stream {
    struct sound_reader *reader;
    struct resampler *resampler; /* NULL if the file has that rate */
    int channel, rate_hz;
    size_t block_frames, frames_read;
    bool file_ended;
    float block[BLOCK_FRAMES], resampled[2 * BLOCK_FRAMES * (SPECTRUM_RATE_HZ / LIMIT_LOWEST_RATE_HZ)];
};

struct recordings *recordings_create(const struct model *model, int channel, struct error *err)
{
    struct recordings *recordings = NEW(struct recordings, 1, err);
    if (!recordings)
        return NULL;
    *recordings = (struct recordings){model, channel, .locator = locator_create(model, err)};
    recordings->analyser = recordings->locator ? analyser_create(err) : NULL;
    if (!recordings->analyser) {
        recordings_destroy(recordings);
        return NULL;
    }
    return recordings;
}

void recordings_destroy(struct recordings *recordings)
{
    if (!recordings)
        return;
    locator_destroy(recordings->locator);
    analyser_destroy(recordings->analyser);
    free(recordings);
}

/* Whether or not this succeeds, the stream has to be closed. */
static bool stream_open(struct stream *stream, const char *path, int channel, struct error *err)
{
    stream->resampler = NULL;
    stream->reader = sound_reader_open(path, err);
    if (!stream->reader)
        return false;
    stream->channel = channel;
    stream->rate_hz = sound_reader_format(stream->reader).rate_hz;
    stream->block_frames = MIN(BLOCK_FRAMES, (size_t)stream->rate_hz / 20); /* so that a pipe's track is prompt */
    stream->frames_read = 0;
    stream->file_ended = false;
    return stream->rate_hz == SPECTRUM_RATE_HZ ||
           (stream->resampler = resampler_create(stream->rate_hz, SPECTRUM_RATE_HZ, 1, err)) != NULL;
}

static void stream_close(struct stream *stream)
{
    resampler_destroy(stream->resampler);
    sound_reader_close(stream->reader);
}

/* The block is empty only at the end. */
static bool stream_next(struct stream *stream, struct sound *block, struct error *err)
{
    *block = (struct sound){stream->resampler ? stream->resampled : stream->block, 0, SPECTRUM_RATE_HZ, 1};
    for (bool ended = false; !block->frames && !ended;) {
        size_t got = 0;
        if (!stream->file_ended &&
            !sound_reader_read_channel(stream->reader, stream->channel, stream->block, stream->block_frames, &got, err))
            return false;
        stream->frames_read += got;
        stream->file_ended = got < stream->block_frames;
        ended = !got;
        block->frames = got;
        if (stream->resampler &&
            !resampler_process(stream->resampler, got ? stream->block : NULL, got, stream->resampled,
                               COUNT_OF(stream->resampled), &block->frames, err))
            return false;
    }
    return true;
}

static bool check_length(const struct stream *stream, const char *path, double least_s, struct error *err)
{
    const double seconds = (double)stream->frames_read / stream->rate_hz;
    return seconds >= least_s - 1e-4 ||
           error_set(err, "%s: is only %.3g s long; at least %g s are needed", path, seconds, least_s);
}

bool recordings_locate(struct recordings *recordings, const char *path, struct estimate *estimate, struct error *err)
{
    struct stream stream;
    struct spectrum_sum sum = {0};
    struct sound block;
    bool done = stream_open(&stream, path, recordings->channel, err);
    while (done && (done = stream_next(&stream, &block, err)) && block.frames)
        analyser_feed(recordings->analyser, block.samples, block.frames, &sum);
    analyser_finish(recordings->analyser, &sum);
    stream_close(&stream);
    if (!done || !check_length(&stream, path, LIMIT_SHORTEST_MS / 1e3, err))
        return false;
    recordings->locator->bandwidth_hz = spectrum_bandwidth_hz(stream.rate_hz);
    *estimate = locator_locate(recordings->locator, &sum, 0, true).estimate;
    return true;
}

struct track {
    struct tracker *tracker;
    size_t ticks, ticks_per_report, frames;
    double tick_s;
    track_visitor *visit;
    void *context;
};

static bool follow(struct track *track, struct sound block, struct error *err)
{
    for (size_t at = 0, count; at < block.frames; at += count) {
        const double due_s = (double)(track->ticks + 1) * track->tick_s;
        const size_t due = (size_t)llround(due_s * TRACKER_RATE_HZ);
        count = MIN(block.frames - at, due - track->frames);
        tracker_feed(track->tracker, block.samples + at, count);
        if ((track->frames += count) < due)
            break;
        const struct estimate estimate = tracker_estimate(track->tracker);
        if (++track->ticks % track->ticks_per_report == 0 && !track->visit(track->context, due_s, &estimate, err))
            return false;
    }
    return true;
}

bool recordings_track(struct recordings *recordings, const char *path, double every_s, track_visitor *visit,
                      void *context, struct error *err)
{
    struct stream stream;
    const double ticks = ceil(every_s / LONGEST_TICK_S);
    struct track track = {
        .ticks_per_report = (size_t)ticks, .tick_s = every_s / ticks, .visit = visit, .context = context};
    struct sound block;
    bool done = stream_open(&stream, path, recordings->channel, err) &&
                (track.tracker = tracker_create(recordings->model, stream.rate_hz, err)) != NULL;
    while (done && (done = stream_next(&stream, &block, err)) && block.frames)
        done = follow(&track, block, err);
    tracker_destroy(track.tracker);
    stream_close(&stream);
    return done && check_length(&stream, path, every_s, err);
}
