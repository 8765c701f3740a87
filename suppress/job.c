#include "suppress/job.h"

#include "sound/resample.h"

#include <cblas.h>
#include <stdlib.h>

/* A recording goes in blocks, so that time grows with its length and memory does not. They last 30 s, or less if there
 * are many channels or the rate is high. A stream's block is one hop. */
enum { BLOCK_HOPS = 3760, MOST_CHANNEL_HOPS = 1 << 14, MOST_BLOCK_SAMPLES = 6 << 20 };

static const double SHORTEST_S = 0.1; /* in less, a word cannot be told from a click or a noise */

struct job_state {
    const struct job *job;
    struct examples *examples; /* may be NULL */
    struct suppress_input source;
    struct results results;
    struct framing framing;
    size_t channels, block_hops;
    struct stream *stream, *scout;           /* a stream has no scout */
    float (*memories)[SUMMARY_SIZE];         /* the scout's */
    struct matrix original;                  /* interleaved hops: as many as the delay, and then the block */
    struct matrix cleaned;                   /* as late as the delay, and so aligned with those */
    struct event_list found[LIMIT_CHANNELS]; /* in the block */
    struct catalogue catalogue;
    size_t frames_read, hops_done;
    bool ended;
    struct pool pool;
};

static bool start_streams(struct job_state *run, struct error *err)
{
    const struct job *job = run->job;
    const size_t hop_samples = run->framing.hop * run->channels;
    const size_t most_hops = MIN(MOST_CHANNEL_HOPS / run->channels, MOST_BLOCK_SAMPLES / hop_samples);
    const size_t hops = run->block_hops = job->stream ? 1 : MIN(BLOCK_HOPS, most_hops);
    run->original = matrix_new(&run->pool, STREAM_DELAY_HOPS + hops, hop_samples);
    run->cleaned = matrix_new(&run->pool, hops, hop_samples);
    run->memories = pool_new(&run->pool, hops * run->channels, sizeof *run->memories);
    for (size_t c = 0; c < run->channels; c++) /* each event needs a peak, and the last is cut short */
        run->found[c].events = POOL_NEW(&run->pool, struct event, hops / 2 + 2);
    const struct stream_config config = {run->framing.rate_hz, job->settings, run->examples, run->channels};
    return pool_ok(&run->pool, err) && (run->stream = stream_create(&config, err)) &&
           (job->stream || (run->scout = stream_create(&config, err)));
}

/* After the end of the input its last sample is held, since a fall from a constant offset would be a click. */
static bool read_block(struct job_state *run, struct error *err)
{
    const struct job *job = run->job;
    const size_t frames = run->block_hops * run->framing.hop;
    const double allowed = round(job->most_seconds * run->framing.rate_hz) - (double)run->frames_read;
    const size_t wanted = run->ended || (job->stop && *job->stop) ? 0 : (size_t)fmin(allowed, (double)frames);
    float *block = matrix_row(run->original, STREAM_DELAY_HOPS);
    size_t got = 0;
    if (wanted && !source_read(&run->source, block, wanted, &got, err)) {
        if (!run->source.pcm || !run->frames_read)
            return false;
        /* What a microphone gave cannot be had again, so it is kept. */
        run->results.tally.cut_short = true;
        run->results.tally.cause = *err;
        got = 0;
    }
    const size_t held = MIN(frames, got + (STREAM_DELAY_HOPS + 1) * run->framing.hop);
    for (float *sample = block + got * run->channels; sample < block + held * run->channels; sample++)
        *sample = *(sample - run->channels);
    run->frames_read += got;
    run->ended = got < frames;
    if (run->ended && (double)run->frames_read < SHORTEST_S * run->framing.rate_hz)
        stream_set(run->stream, (struct suppress_settings){.depth_db = 0});
    return true;
}

static void collect_events(struct job_state *run, bool finishing)
{
    for (size_t c = 0; c < run->channels; c++) {
        struct event *event = stream_event(run->stream, c, finishing);
        if (!event || event->frame >= run->frames_read)
            continue;
        event->frames = MIN(event->frames, run->frames_read - event->frame);
        run->found[c].events[run->found[c].count++] = *event;
    }
}

/* Only the first block's diffusion map is shown. */
static bool report_events(struct job_state *run, struct error *err)
{
    for (size_t c = 0; c < run->channels; c++) {
        const struct event_list found = run->found[c];
        run->found[c].count = 0;
        if (run->scout && !events_cluster(found, err))
            return false;
        catalogue_number(&run->catalogue, found.events, found.count);
        for (const struct event *event = found.events; event < found.events + found.count; event++)
            if (!results_add_event(&run->results, (int)c, event, run->scout && !run->hops_done, err))
                return false;
    }
    return true;
}

/* The suppressor's delay is taken out, so that the output is aligned with the input. */
static bool clean_block(struct job_state *run, struct error *err)
{
    const size_t hop = run->framing.hop, hops_due = (run->frames_read + hop - 1) / hop + STREAM_DELAY_HOPS;
    const size_t hops = MIN(run->block_hops, hops_due - run->hops_done);
    const struct matrix block = matrix_rows(run->original, STREAM_DELAY_HOPS, hops);
    if (run->scout)
        recording_scout(run->scout, (struct sound){block.data, hops * hop, run->framing.rate_hz, (int)run->channels},
                        run->cleaned.data, run->memories, run->stream);
    for (size_t i = 0; i < hops; i++) {
        stream_process_hop(run->stream, matrix_row(block, i), matrix_row(run->cleaned, i));
        collect_events(run, false);
    }
    if (run->ended && run->hops_done + hops == hops_due)
        collect_events(run, true);
    const size_t early = MIN(hops, STREAM_DELAY_HOPS - MIN(run->hops_done, STREAM_DELAY_HOPS));
    const size_t frames = MIN((hops - early) * hop, run->frames_read - run->results.tally.frames);
    if (!report_events(run, err) || !results_add_sound(&run->results, matrix_row(run->original, early),
                                                       matrix_row(run->cleaned, early), frames, err))
        return false;
    run->hops_done += hops;
    memmove(run->original.data, matrix_row(run->original, hops), STREAM_DELAY_HOPS * block.cols * sizeof(float));
    return true;
}

static bool clean_all(struct job_state *run, struct error *err)
{
    const size_t *written = &run->results.tally.frames;
    while (!run->ended || *written < run->frames_read) {
        if (!read_block(run, err) || !clean_block(run, err))
            return false;
        if (run->hops_done >= BLOCK_HOPS && (run->scout || (run->source.frames && run->hops_done % BLOCK_HOPS == 0)))
            progress_report(run->job->progress, "Suppressing", *written, run->source.frames);
    }
    return true;
}

static bool learn(struct job_state *run, struct error *err)
{
    struct sound resampled;
    if (!resample(run->job->examples, run->framing.rate_hz, &resampled, err))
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
    run->framing = framing_for(format.rate_hz);
    run->channels = (size_t)format.channels;
    return format.rate_hz * format.channels <= LIMIT_SAMPLES_PER_SECOND ||
           error_set(err, "%s has %d channels at %d Hz; the limit is %d samples a second in all", job->input,
                     format.channels, format.rate_hz, LIMIT_SAMPLES_PER_SECOND);
}

bool job_run(const struct job *job, struct event_tally *tally, struct error *err)
{
    openblas_set_num_threads(1); /* the products are too small to share, and waiting threads spin */
    struct job_state run = {job, .results = {.portrait = job->portrait}};
    const bool done = open_input(&run, err) && (!job->examples.samples || learn(&run, err)) &&
                      results_begin(&run.results, &job->names, run.source.format, err) && start_streams(&run, err) &&
                      clean_all(&run, err) && results_finish(&run.results, err);
    *tally = run.results.tally;
    tally->gaps = run.source.gaps + run.results.cleaned.gaps;
    results_release(&run.results);
    stream_destroy(run.stream);
    stream_destroy(run.scout);
    examples_destroy(run.examples);
    source_close(&run.source);
    pool_release(&run.pool);
    return done;
}
