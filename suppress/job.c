#include "suppress/job.h"

#include "sound/resample.h"

#include <cblas.h>
#include <stdlib.h>

enum { PROGRESS_HOPS = 3760 }; /* 30 s */

struct job_state {
    const struct job *job;
    struct examples *examples; /* may be NULL */
    struct suppress_input source;
    struct results results;
    struct cleaner cleaner;
    struct event_list found[LIMIT_CHANNELS]; /* in the block */
    struct catalogue catalogue;
};

static bool start_cleaner(struct job_state *run, struct error *err)
{
    struct cleaner *cleaner = &run->cleaner;
    const struct sound_format format = run->source.format;
    const struct stream_config config = {format.rate_hz, run->job->settings, run->examples, (size_t)format.channels};
    if (!cleaner_open(cleaner, &config, run->job->stream, err))
        return false;
    for (size_t c = 0; c < cleaner->channels; c++) /* each event needs a peak, and the last is cut short */
        run->found[c].events = POOL_NEW(&cleaner->pool, struct event, cleaner->block_hops / 2 + 2);
    return pool_ok(&cleaner->pool, err);
}

static bool read_block(struct job_state *run, size_t *got, struct error *err)
{
    const struct job *job = run->job;
    const struct sound block = cleaner_next_block(&run->cleaner);
    const double allowed = round(job->most_seconds * block.rate_hz) - (double)run->cleaner.frames_read;
    const size_t wanted = job->stop && *job->stop ? 0 : (size_t)fmin(allowed, (double)block.frames);
    *got = 0;
    if (!wanted || source_read(&run->source, block.samples, wanted, got, err))
        return true;
    if (!run->source.pcm || !run->cleaner.frames_read)
        return false;
    /* What a microphone gave cannot be had again, so it is kept. */
    run->results.tally.cut_short = true;
    run->results.tally.cause = *err;
    *got = 0;
    return true;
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
    const bool shown = cleaner->scout && cleaner->hops_done <= cleaner->block_hops;
    for (size_t c = 0; c < cleaner->channels; c++) {
        const struct event_list found = run->found[c];
        run->found[c].count = 0;
        if (cleaner->scout && !events_cluster(found, err))
            return false;
        catalogue_number(&run->catalogue, found.events, found.count);
        for (const struct event *event = found.events; event < found.events + found.count; event++)
            if (!results_add_event(&run->results, (int)c, event, shown, err))
                return false;
    }
    return true;
}

static bool clean_all(struct job_state *run, struct error *err)
{
    struct cleaner *cleaner = &run->cleaner;
    for (size_t frames; !cleaner_is_done(cleaner);) {
        if (!read_block(run, &frames, err))
            return false;
        const struct cleaned_block block = cleaner_clean(cleaner, frames, collect_ended_events, run);
        if (cleaner_is_done(cleaner))
            collect_events(run, true);
        if (!report_events(run, err) ||
            !results_add_sound(&run->results, block.original, block.cleaned, block.frames, err))
            return false;
        if (cleaner->hops_done >= PROGRESS_HOPS &&
            (cleaner->scout || (run->source.frames && cleaner->hops_done % PROGRESS_HOPS == 0)))
            progress_report(run->job->progress, "Suppressing", cleaner->frames_given, run->source.frames);
    }
    return true;
}

static bool learn(struct job_state *run, struct error *err)
{
    struct sound resampled;
    if (!resample(run->job->examples, run->source.format.rate_hz, &resampled, err))
        return false;
    run->examples = examples_learn(resampled, err);
    free(resampled.samples);
    if (!run->examples)
        return error_prefix(err, "%s", run->job->examples_name);
    run->catalogue = run->examples->catalogue;
    run->results.tally.spoken_examples_s = run->examples->spoken_s;
    return true;
}

static bool open_input(struct job_state *run, struct error *err)
{
    const struct job *job = run->job;
    if (!source_open(&run->source, job->input, job->capture_rate_hz, job->capture_channel, err))
        return false;
    const struct sound_format format = run->source.format;
    return format.rate_hz * format.channels <= LIMIT_SAMPLES_PER_SECOND ||
           error_set(err, "%s has %d channels at %d Hz; the limit is %d samples a second in all", job->input,
                     format.channels, format.rate_hz, LIMIT_SAMPLES_PER_SECOND);
}

bool job_run(const struct job *job, struct event_tally *tally, struct error *err)
{
    openblas_set_num_threads(1); /* the products are too small to share, and waiting threads spin */
    struct job_state run = {job, .results = {.portrait = job->portrait}};
    const bool done = open_input(&run, err) && (!job->examples.samples || learn(&run, err)) &&
                      results_begin(&run.results, &job->names, run.source.format, err) && start_cleaner(&run, err) &&
                      clean_all(&run, err) && results_finish(&run.results, err);
    *tally = run.results.tally;
    tally->gaps = run.source.gaps + run.results.cleaned.gaps;
    results_release(&run.results);
    cleaner_close(&run.cleaner);
    examples_destroy(run.examples);
    source_close(&run.source);
    return done;
}
