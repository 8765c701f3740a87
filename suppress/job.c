#include "suppress/job.h"

#include "core/suppress/events.h"
#include "core/vector.h"
#include "file/whole_file.h"
#include "sound/resample.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PROGRESS_HOPS = 3760 };                   /* 30 s */
enum { SHOWN_SECONDS = 30, MOST_EVENTS = 2048 }; /* in a portrait */

/* The ring of onsets spans more than a block, whose channels are listed one after another. */
enum { ONSET_SLOTS = 4096, SLOTS_PER_SECOND = 100, REACH_SLOTS = 3 };

struct onset_slot {
    uint64_t number;
    uint64_t channels; /* a bit for each that has heard the transient that started here */
};

static const struct file_kind events_kind = {"a list of events", .openings = {"{\"time_s\":", "{\"events\":"}};

struct job_state {
    const struct job *job;
    struct examples *examples;   /* may be NULL */
    struct sound_reader *reader; /* or else: */
    struct pcm *microphone;
    struct sound_format format;
    struct sink cleaned, residual;
    struct whole_file events;
    struct cleaner cleaner;
    struct event_list found[LIMIT_CHANNELS]; /* in the block */
    struct catalogue catalogue;
    struct onset_slot onsets[ONSET_SLOTS];
    struct event_tally tally;
};

static struct portrait_events events_new(struct pool *pool)
{
    return (struct portrait_events){POOL_NEW(pool, float, MOST_EVENTS), POOL_NEW(pool, float, MOST_EVENTS),
                                    POOL_NEW(pool, float, MOST_EVENTS), POOL_NEW(pool, float, MOST_EVENTS), 0};
}

static bool portrait_begin(struct portrait *portrait, struct sound_format format, struct error *err)
{
    portrait->format = format;
    portrait->capacity = SHOWN_SECONDS * (size_t)MIN(format.rate_hz, 48000);
    const size_t room = portrait->capacity + framing_for(format.rate_hz).window;
    portrait->before = POOL_NEW(&portrait->pool, float, room);
    portrait->after = POOL_NEW(&portrait->pool, float, room);
    portrait->levels.channels = format.channels;
    for (int channel = 0; channel < format.channels; channel++)
        portrait->events[channel] = events_new(&portrait->pool);
    return pool_ok(&portrait->pool, err);
}

static void portrait_add_sound(struct portrait *portrait, struct cleaned_block block)
{
    const size_t frames = MIN(block.frames, portrait->capacity - portrait->frames);
    channel_levels_add(&portrait->levels, block.original, frames);
    portrait->channel = channel_levels_first_live(&portrait->levels);
    const size_t at = framing_for(portrait->format.rate_hz).window / 2 + portrait->frames;
    for (size_t frame = 0; frame < frames; frame++) {
        const size_t i = frame * (size_t)portrait->format.channels + (size_t)portrait->channel;
        portrait->before[at + frame] = block.original[i];
        portrait->after[at + frame] = block.cleaned[i];
    }
    portrait->frames += frames;
}

static void portrait_add_event(struct portrait *portrait, int channel, const struct event *event)
{
    struct portrait_events *events = &portrait->events[channel];
    if (events->count == MOST_EVENTS)
        return;
    events->x[events->count] = event->coordinates[0];
    events->y[events->count] = event->coordinates[1];
    events->time_s[events->count] = (float)event->frame / (float)portrait->format.rate_hz;
    events->share[events->count++] = event->share;
}

/* All of them now, so that a name that cannot be written fails before the work. */
static bool open_outputs(struct job_state *run, struct error *err)
{
    const struct result_names *names = &run->job->names;
    const struct sound_format format = run->format;
    return sink_open(&run->cleaned, names->cleaned, format, REPLACE_ORIGIN_TOO, err) &&
           (!names->residual || sink_open(&run->residual, names->residual, format, REPLACE_SOUND, err)) &&
           (!names->events || whole_file_begin(&run->events, names->events, &events_kind, err)) &&
           (!run->job->portrait || portrait_begin(run->job->portrait, format, err));
}

static bool write_residual(struct sink *sink, struct cleaned_block block, struct error *err)
{
    float residual[4096];
    const size_t channels = (size_t)sink->format.channels;
    for (size_t done = 0, count; done < block.frames; done += count) {
        count = MIN(block.frames - done, COUNT_OF(residual) / channels);
        vector_subtract(residual, block.original + done * channels, block.cleaned + done * channels, count * channels);
        if (!sink_write(sink, residual, count, err))
            return false;
    }
    return true;
}

static bool write_sound(struct job_state *run, struct cleaned_block block, struct error *err)
{
    run->tally.frames += block.frames;
    if (run->job->portrait)
        portrait_add_sound(run->job->portrait, block);
    return sink_write(&run->cleaned, block.cleaned, block.frames, err) &&
           (!run->job->names.residual || write_residual(&run->residual, block, err));
}

/* Notes an event, and returns whether it is a new transient: no other channel has had one within about 30 ms. */
static bool note_onset(struct onset_slot *onsets, int channel, double time_s)
{
    const uint64_t own = (uint64_t)(time_s * SLOTS_PER_SECOND) + REACH_SLOTS, bit = UINT64_C(1) << channel;
    for (uint64_t number = own - REACH_SLOTS; number <= own + REACH_SLOTS; number++) {
        struct onset_slot *slot = &onsets[number % ONSET_SLOTS];
        if (slot->number == number && slot->channels && !(slot->channels & bit)) {
            slot->channels |= bit;
            return false;
        }
    }
    onsets[own % ONSET_SLOTS] = (struct onset_slot){own, bit};
    return true;
}

static double to_four_places(double number)
{
    return round(number * 1e4) / 1e4;
}

static bool write_event(struct job_state *run, int channel, const struct event *event, struct error *err)
{
    const double rate_hz = run->format.rate_hz, time_s = (double)event->frame / rate_hz;
    run->tally.events++;
    run->tally.transients += note_onset(run->onsets, channel, time_s);
    run->tally.kinds = MAX(run->tally.kinds, event->kind + 1);
    if (!run->events.stream)
        return true;
    fprintf(run->events.stream,
            "{\"time_s\":%.15g,\"length_s\":%.15g,\"cluster\":%zu,\"channel\":%d,\"share\":%.15g}\n",
            to_four_places(time_s), to_four_places((double)event->frames / rate_hz), event->kind, channel,
            to_four_places(event->share));
    return fflush(run->events.stream) == 0 || error_set_errno(err, "cannot write %s", run->events.path);
}

static bool finish_outputs(struct job_state *run, struct error *err)
{
    struct event_tally *tally = &run->tally;
    if (run->events.stream)
        fprintf(run->events.stream, "{\"events\":%zu,\"clusters\":%zu}\n", tally->events, tally->kinds);
    if ((run->events.stream && !whole_file_commit(&run->events, err)) ||
        (run->job->names.residual && !sink_finish(&run->residual, err)) || !sink_finish(&run->cleaned, err))
        return false;
    if (run->cleaned.writer)
        snprintf(tally->not_kept, sizeof tally->not_kept, "%s", sound_writer_losses(run->cleaned.writer));
    return true;
}

static bool start_cleaner(struct job_state *run, struct error *err)
{
    struct cleaner *cleaner = &run->cleaner;
    const struct sound_format format = run->format;
    const struct stream_config config = {format.rate_hz, run->job->settings, run->examples, (size_t)format.channels};
    if (!cleaner_open(cleaner, &config, run->job->stream, err))
        return false;
    for (size_t c = 0; c < cleaner->channels; c++) /* each event needs a peak, and the last is cut short */
        run->found[c].events = POOL_NEW(&cleaner->pool, struct event, cleaner->block_hops / 2 + 2);
    return pool_ok(&cleaner->pool, err);
}

/* What a microphone gave cannot be had again, so it is kept when that fails. Silence stands for what it lost. */
static bool read_microphone(struct job_state *run, float *samples, size_t wanted, size_t *got, struct error *err)
{
    const enum pcm_result result = pcm_read(run->microphone, samples, wanted, err);
    *got = result == PCM_LOST ? 0 : wanted;
    if (result == PCM_GAP) {
        memset(samples, 0, wanted * sizeof *samples);
        run->tally.gaps++;
    } else if (result == PCM_LOST) {
        run->tally.cut_short = true;
        run->tally.cause = *err;
    }
    return result != PCM_LOST || run->cleaner.frames_read;
}

static bool read_block(struct job_state *run, size_t *got, struct error *err)
{
    const struct job *job = run->job;
    const struct sound block = cleaner_next_block(&run->cleaner);
    const double allowed = round(job->most_seconds * block.rate_hz) - (double)run->cleaner.frames_read;
    const size_t wanted = job->stop && *job->stop ? 0 : (size_t)fmin(allowed, (double)block.frames);
    *got = 0;
    return !wanted || (run->reader ? sound_reader_read(run->reader, block.samples, wanted, got, err)
                                   : read_microphone(run, block.samples, wanted, got, err));
}

static void collect_events(struct job_state *run, bool finishing)
{
    const struct cleaner *cleaner = &run->cleaner;
    for (size_t c = 0; c < cleaner->channels; c++) {
        struct event *event = stream_event(cleaner->stream, c, finishing);
        if (!event || event->frame >= cleaner->frames_read)
            continue;
        event->frames = MIN(event->frames, cleaner->frames_read - event->frame);
        run->found[c].events[run->found[c].count++] = *event;
    }
}

static void collect_ended_events(void *run)
{
    collect_events(run, false);
}

/* Only the first block's diffusion map is shown. */
static bool report_events(struct job_state *run, struct error *err)
{
    const struct cleaner *cleaner = &run->cleaner;
    const bool shown = run->job->portrait && cleaner->scout && cleaner->hops_done <= cleaner->block_hops;
    for (size_t c = 0; c < cleaner->channels; c++) {
        const struct event_list found = run->found[c];
        run->found[c].count = 0;
        if (cleaner->scout && !events_cluster(found, err))
            return false;
        catalogue_number(&run->catalogue, found.events, found.count);
        for (const struct event *event = found.events; event < found.events + found.count; event++) {
            if (shown)
                portrait_add_event(run->job->portrait, (int)c, event);
            if (!write_event(run, (int)c, event, err))
                return false;
        }
    }
    return true;
}

static bool clean_all(struct job_state *run, struct error *err)
{
    struct cleaner *cleaner = &run->cleaner;
    const size_t length_frames = run->reader ? sound_reader_frames(run->reader) : 0;
    for (size_t frames; !cleaner_is_done(cleaner);) {
        if (!read_block(run, &frames, err))
            return false;
        const struct cleaned_block block = cleaner_clean(cleaner, frames, collect_ended_events, run);
        if (cleaner_is_done(cleaner))
            collect_events(run, true);
        if (!report_events(run, err) || !write_sound(run, block, err))
            return false;
        if (cleaner->hops_done >= PROGRESS_HOPS &&
            (cleaner->scout || (length_frames && cleaner->hops_done % PROGRESS_HOPS == 0)))
            progress_report(run->job->progress, "Suppressing", cleaner->frames_given, length_frames);
    }
    return true;
}

static bool learn(struct job_state *run, struct error *err)
{
    struct sound resampled;
    if (!resample(run->job->examples, run->format.rate_hz, &resampled, err))
        return false;
    run->examples = examples_learn(resampled, err);
    free(resampled.samples);
    if (!run->examples)
        return error_prefix(err, "%s", run->job->examples_name);
    run->catalogue = run->examples->catalogue;
    run->tally.spoken_examples_s = run->examples->spoken_s;
    return true;
}

static bool open_microphone(struct job_state *run, struct error *err)
{
    const struct job *job = run->job;
    const struct pcm_config config = {device_named(job->input), PCM_CAPTURE, job->capture_rate_hz,
                                      .channel = job->capture_channel};
    if ((run->microphone = pcm_open(&config, err)))
        run->format = (struct sound_format){pcm_info(run->microphone)->rate_hz, .channels = 1};
    return run->microphone;
}

static bool open_file(struct job_state *run, struct error *err)
{
    const struct job *job = run->job;
    if (!(run->reader = sound_reader_open(job->input, err)))
        return false;
    const struct sound_format format = run->format = sound_reader_format(run->reader);
    return format.rate_hz * format.channels <= LIMIT_SAMPLES_PER_SECOND ||
           error_set(err, "%s has %d channels at %d Hz; the limit is %d samples a second in all", job->input,
                     format.channels, format.rate_hz, LIMIT_SAMPLES_PER_SECOND);
}

bool job_run(const struct job *job, struct event_tally *tally, struct error *err)
{
    openblas_set_num_threads(1); /* the products are too small to share, and waiting threads spin */
    struct job_state run = {.job = job};
    const bool done = (device_named(job->input) ? open_microphone(&run, err) : open_file(&run, err)) &&
                      (!job->examples.samples || learn(&run, err)) && open_outputs(&run, err) &&
                      start_cleaner(&run, err) && clean_all(&run, err) && finish_outputs(&run, err);
    *tally = run.tally;
    tally->gaps += run.cleaned.gaps;
    sink_close(&run.cleaned);
    sink_close(&run.residual);
    whole_file_abandon(&run.events);
    cleaner_close(&run.cleaner);
    examples_destroy(run.examples);
    sound_reader_close(run.reader);
    pcm_close(run.microphone);
    return done;
}
