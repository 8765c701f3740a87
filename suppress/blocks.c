#include "suppress/blocks.h"

#include "core/suppress/block.h"
#include "core/vector.h"

enum {
    BLOCK_SECONDS = 30,
    OVERLAP_SECONDS = 1,
    MOST_FLOATS = 28 << 20, /* in copies of a block's sound, which at high rates makes blocks shorter */
    COPIES_PER_CHANNEL = 2,
    COPIES_AT_WORK = 6,
};

struct blocks {
    const struct job *job;
    const struct examples *examples;
    struct results *results;
    struct framing framing;
    size_t channels, capacity;
    float *original, *cleaned;         /* interleaved */
    float *tail;                       /* a window of the block before, from where it was left */
    size_t start, frames;              /* of the block, in the input */
    size_t written;                    /* of the block's frames, by the blocks before it */
    size_t next_onset[LIMIT_CHANNELS]; /* none before this frame of the input is reported */
    struct catalogue catalogue;
};

/* Two blocks may place one onset a little apart, so the cut between them is not taken exactly. */
static bool report(struct blocks *blocks, size_t channel, struct event_list found, size_t end, struct error *err)
{
    struct results *results = blocks->results;
    const size_t hop = blocks->framing.hop;
    catalogue_number(&blocks->catalogue, found.events, found.count);
    for (size_t i = 0; i < found.count && found.events[i].frame < end; i++) {
        struct event *event = &found.events[i];
        event->frame += blocks->start;
        if (event->frame + hop < blocks->start + blocks->written || event->frame < blocks->next_onset[channel])
            continue;
        blocks->next_onset[channel] = event->frame + hop;
        event->frames = MIN(event->frames, blocks->start + blocks->frames - event->frame);
        if (results->portrait && blocks->start == 0)
            portrait_add_event(results->portrait, (int)channel, event);
        if (!results_add_event(results, (int)channel, event, err))
            return false;
    }
    return true;
}

static bool clean_channel(struct blocks *blocks, size_t channel, size_t end, struct error *err)
{
    struct pool pool = {0};
    const struct sound sound = {POOL_NEW(&pool, float, blocks->frames), blocks->frames, blocks->framing.rate_hz, 1};
    float *cleaned = POOL_NEW(&pool, float, blocks->frames);
    struct event_list found;
    bool ok = pool_ok(&pool, err);
    if (ok)
        channel_extract(blocks->original, sound.frames, (int)blocks->channels, (int)channel, sound.samples);
    ok = ok && block_suppress(&pool, sound, blocks->examples, blocks->job->settings, cleaned, &found, err) &&
         report(blocks, channel, found, end, err);
    for (size_t n = 0; ok && n < sound.frames; n++)
        blocks->cleaned[n * blocks->channels + channel] = cleaned[n];
    pool_release(&pool);
    return ok;
}

static void fade_in(struct blocks *blocks)
{
    float *cleaned = blocks->cleaned + blocks->written * blocks->channels;
    for (size_t n = 0, i = 0; n < blocks->framing.window; n++)
        for (size_t channel = 0; channel < blocks->channels; channel++, i++)
            cleaned[i] = blocks->tail[i] + (cleaned[i] - blocks->tail[i]) * (float)n / (float)blocks->framing.window;
}

/* Cleans the block and writes it, up to the middle of its overlap with the next. */
static bool clean_block(struct blocks *blocks, bool last, struct error *err)
{
    const size_t channels = blocks->channels, first = blocks->written;
    const size_t end = blocks->frames - (last ? 0 : OVERLAP_SECONDS * (size_t)blocks->framing.rate_hz / 2);
    for (size_t channel = 0; channel < channels; channel++)
        if (!clean_channel(blocks, channel, end, err))
            return false;
    if (first)
        fade_in(blocks);
    if (!last)
        memcpy(blocks->tail, blocks->cleaned + end * channels, blocks->framing.window * channels * sizeof(float));
    blocks->written = end;
    return results_add_sound(blocks->results, blocks->original + first * channels, blocks->cleaned + first * channels,
                             end - first, err);
}

/* The block moves on only by what there is, so that the last one is as long as the others. */
static bool advance(struct blocks *blocks, struct suppress_input *source, bool *last, struct error *err)
{
    const size_t channels = blocks->channels,
                 wanted = blocks->capacity - OVERLAP_SECONDS * (size_t)blocks->framing.rate_hz;
    size_t got;
    if (!source_read(source, blocks->cleaned, wanted, &got, err))
        return false;
    const size_t kept = (blocks->capacity - got) * channels;
    memmove(blocks->original, blocks->original + got * channels, kept * sizeof(float));
    memcpy(blocks->original + kept, blocks->cleaned, got * channels * sizeof(float));
    blocks->start += got;
    blocks->written -= got;
    *last = got < wanted;
    return true;
}

static bool clean_all(struct blocks *blocks, struct suppress_input *source, struct error *err)
{
    if (!source_read(source, blocks->original, blocks->capacity, &blocks->frames, err))
        return false;
    for (bool last = blocks->frames < blocks->capacity; clean_block(blocks, last, err);) {
        if (blocks->start || !last)
            progress_report(blocks->job->progress, "Suppressing", blocks->results->tally.frames, source->frames);
        if (last)
            return true;
        if (!advance(blocks, source, &last, err))
            break;
    }
    return false;
}

bool blocks_run(const struct job *job, const struct examples *examples, struct suppress_input *source,
                struct results *results, struct error *err)
{
    const size_t channels = (size_t)source->format.channels, rate_hz = (size_t)source->format.rate_hz;
    struct blocks blocks = {job, examples, results, framing_for(source->format.rate_hz), .channels = channels};
    /* The extra frame tells a recording of just one block from a longer one. */
    blocks.capacity = MIN(BLOCK_SECONDS * rate_hz + 1, MOST_FLOATS / (COPIES_PER_CHANNEL * channels + COPIES_AT_WORK));
    if (examples)
        blocks.catalogue = examples->catalogue;
    struct pool pool = {0};
    blocks.original = POOL_NEW(&pool, float, (blocks.capacity * channels));
    blocks.cleaned = POOL_NEW(&pool, float, (blocks.capacity * channels));
    blocks.tail = POOL_NEW(&pool, float, (blocks.framing.window * channels));
    const bool ok = pool_ok(&pool, err) && clean_all(&blocks, source, err);
    pool_release(&pool);
    return ok;
}
