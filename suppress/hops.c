#include "suppress/hops.h"

#include "core/suppress/stream.h"

#include <math.h>
#include <string.h>

struct hops {
    const struct job *job;
    struct suppress_input *source;
    struct results *results;
    size_t hop, channels;
    struct stream *streams[LIMIT_CHANNELS];
    struct matrix recent; /* a ring of interleaved hops, as far back as the delay */
    float *cleaned, *mono, *mono_cleaned;
    float last_frame[LIMIT_CHANNELS];
    size_t frames_read;
    bool ended;
};

/* After the end of the input its last sample is held, since a fall from a constant offset would be a click. */
static bool read_hop(struct hops *hops, float *interleaved, struct error *err)
{
    const struct job *job = hops->job;
    const double allowed = round(job->most_seconds * hops->source->format.rate_hz) - (double)hops->frames_read;
    const size_t wanted = hops->ended || (job->stop && *job->stop) ? 0 : (size_t)fmin(allowed, (double)hops->hop);
    size_t got = 0;
    if (wanted && !source_read(hops->source, interleaved, wanted, &got, err)) {
        if (!hops->source->pcm || !hops->frames_read)
            return false;
        /* What a microphone gave cannot be had again, so it is kept. */
        hops->results->tally.cut_short = true;
        hops->results->tally.cause = *err;
        got = 0;
    }
    const size_t frame_bytes = hops->channels * sizeof(float);
    if (got)
        memcpy(hops->last_frame, interleaved + (got - 1) * hops->channels, frame_bytes);
    for (size_t n = got; n < hops->hop; n++)
        memcpy(interleaved + n * hops->channels, hops->last_frame, frame_bytes);
    hops->frames_read += got;
    hops->ended = got < hops->hop;
    return true;
}

static bool report(struct hops *hops, size_t channel, const struct event *event, struct error *err)
{
    if (!event || event->frame >= hops->frames_read)
        return true;
    struct event within = *event;
    within.frames = MIN(event->frames, hops->frames_read - event->frame);
    return results_add_event(hops->results, (int)channel, &within, err);
}

static bool clean_hop(struct hops *hops, const float *interleaved, struct error *err)
{
    for (size_t channel = 0; channel < hops->channels; channel++) {
        channel_extract(interleaved, hops->hop, (int)hops->channels, (int)channel, hops->mono);
        if (!report(hops, channel, stream_process_hop(hops->streams[channel], hops->mono, hops->mono_cleaned), err))
            return false;
        for (size_t n = 0; n < hops->hop; n++)
            hops->cleaned[n * hops->channels + channel] = hops->mono_cleaned[n];
    }
    return true;
}

static bool clean_all(struct hops *hops, struct error *err)
{
    const size_t *written = &hops->results->tally.frames, total = hops->source->frames;
    for (size_t i = 0; !hops->ended || *written < hops->frames_read; i++) {
        float *newest = matrix_row(hops->recent, i % hops->recent.rows);
        const float *oldest = matrix_row(hops->recent, (i + 1) % hops->recent.rows);
        if (!read_hop(hops, newest, err) || !clean_hop(hops, newest, err))
            return false;
        const size_t frames = i < STREAM_DELAY_HOPS ? 0 : MIN(hops->hop, hops->frames_read - *written);
        if (!results_add_sound(hops->results, oldest, hops->cleaned, frames, err))
            return false;
        if (total && i % 4096 == 4095)
            progress_report(hops->job->progress, "Suppressing", *written, total);
    }
    for (size_t channel = 0; channel < hops->channels; channel++)
        if (!report(hops, channel, stream_finish_event(hops->streams[channel]), err))
            return false;
    return true;
}

bool hops_run(const struct job *job, const struct examples *examples, struct suppress_input *source,
              struct results *results, struct error *err)
{
    const size_t hop = framing_for(source->format.rate_hz).hop, channels = (size_t)source->format.channels;
    struct pool pool = {0};
    struct hops hops = {job, source, results, hop, .channels = channels};
    hops.recent = matrix_new(&pool, STREAM_DELAY_HOPS + 1, hop * channels);
    hops.cleaned = POOL_NEW(&pool, float, (hop * channels));
    hops.mono = POOL_NEW(&pool, float, hop);
    hops.mono_cleaned = POOL_NEW(&pool, float, hop);
    bool ok = pool_ok(&pool, err);
    for (size_t channel = 0; ok && channel < channels; channel++) {
        hops.streams[channel] =
            stream_create(&(struct stream_config){source->format.rate_hz, job->settings, examples}, err);
        ok = hops.streams[channel];
    }
    ok = ok && clean_all(&hops, err);
    for (size_t channel = 0; channel < channels; channel++)
        stream_destroy(hops.streams[channel]);
    pool_release(&pool);
    return ok;
}
