#include "core/suppress/block.h"

#include "core/suppress/estimate/enhancer.h"
#include "core/suppress/estimate/repeats.h"
#include "core/suppress/estimate/templates.h"
#include "core/vector.h"

static const size_t FEWEST_REPEATS = 3; /* to learn from, without examples */
static const float FIRST_SAY = 0.35F;
static const double SHORTEST_S = 0.1; /* in less, a word cannot be told from a click or a noise */

struct block {
    struct pool *pool;
    const struct examples *examples;
    struct suppress_settings settings;
    struct separated_sound separation;
    struct dictionary *dictionary;
    struct kinds kinds;
};

static bool sort_events(struct block *block, struct error *err)
{
    struct separated_sound *separation = &block->separation;
    if (!kinds_find(block->pool, separation_patterns(separation), &block->kinds, err))
        return false;
    const struct matrix coordinates = block->kinds.coordinates;
    for (size_t i = 0; i < separation->event_count; i++) {
        struct event *event = &separation->events[i];
        event->kind = block->kinds.of_event[i];
        memcpy(event->coordinates, matrix_row(coordinates, i), MIN(coordinates.cols, 2) * sizeof(float));
    }
    return true;
}

/* The network knows a cancelled event's remains less well than the whole, so its first hearing keeps a say. No repeat
 * is cancelled in the treble. */
static void blend(const struct shares *first, struct shares *second)
{
    for (size_t b = 0; b < BANDS; b++) {
        second->speech[b] += FIRST_SAY * (first->speech[b] - second->speech[b]);
        second->transient[b] += FIRST_SAY * (first->transient[b] - second->transient[b]);
    }
    second->treble = larger(first->treble, second->treble);
}

/* The events tell of each other, and the network then hears what is left of them. */
static bool refine(struct block *block, struct error *err)
{
    struct separated_sound *separation = &block->separation;
    const enum template_filter filter =
        block->settings.method == SUPPRESS_ALL ? TEMPLATES_NONLOCAL : TEMPLATES_AS_HEARD;
    struct shares *first = POOL_NEW(block->pool, struct shares, separation->rows);
    if (!pool_ok(block->pool, err))
        return false;
    memcpy(first, separation->shares, separation->rows * sizeof *first);
    if (!templates_learn(separation, &block->kinds, filter, block->dictionary, err) ||
        !repeats_cancel(separation, block->examples ? &block->examples->separation : NULL, err) ||
        !separation_estimate(separation, block->dictionary, err))
        return false;
    for (size_t row = 0; row < separation->rows; row++)
        blend(&first[row], &separation->shares[row]);
    return true;
}

static bool separate(struct block *block, struct error *err)
{
    struct separated_sound *separation = &block->separation;
    if (block->examples)
        *block->dictionary = block->examples->dictionary;
    block->dictionary->nearest_only = block->settings.method == SUPPRESS_WITHOUT_GRAPH;
    if (!separation_estimate(separation, block->dictionary, err))
        return false;
    separation_spare_consonants(separation);
    separation_find_events(separation);
    if (!separation->event_count)
        return true;
    return sort_events(block, err) &&
           ((!block->examples && separation->event_count < FEWEST_REPEATS) || refine(block, err));
}

static bool enhance(const struct block *block, struct sound sound, float *cleaned, struct error *err)
{
    const struct separated_sound *separation = &block->separation;
    float *sum = POOL_NEW(block->pool, float, separation->frames);
    struct enhancer *enhancer = pool_ok(block->pool, err) ? enhancer_create(sound.rate_hz, block->settings, err) : NULL;
    if (!enhancer)
        return false;
    for (size_t row = 0, start = 0; row < separation->rows; row++, start += separation->framing.hop)
        enhancer_apply(enhancer, separation->samples + start, &separation->shares[row], sum + start);
    enhancer_finish(enhancer, sum + separation->margin_frames, sound.samples, sound.frames, cleaned);
    enhancer_destroy(enhancer);
    return true;
}

bool block_suppress(struct pool *pool, struct sound sound, const struct examples *examples,
                    struct suppress_settings settings, float *cleaned, struct event_list *found, struct error *err)
{
    if ((double)sound.frames < SHORTEST_S * sound.rate_hz) {
        memcpy(cleaned, sound.samples, sound.frames * sizeof *cleaned);
        *found = (struct event_list){0};
        return true;
    }
    struct block block = {pool, examples, settings, .dictionary = POOL_NEW(pool, struct dictionary, 1)};
    if (!separation_start(pool, sound, MARGIN_MIRRORED, &block.separation, err) ||
        (settings.method != SUPPRESS_STATIONARY_ONLY && !separate(&block, err)) ||
        !enhance(&block, sound, cleaned, err))
        return false;
    *found = (struct event_list){block.separation.events, block.separation.event_count};
    for (size_t i = 0; i < found->count; i++)
        found->events[i].frame -= block.separation.margin_frames;
    return true;
}
