#include "core/array/listener.h"

#include "core/array/deafness.h"
#include "core/array/poll.h"
#include "core/array/steady.h"
#include "core/array/wiring.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Speech casts about 2,000 votes a second. */
    LIVE_VOTES = 8192,
    FILE_VOTES = 32768,
    STEADY_VOTES = 8192,

    PAST_BLOCKS = 32, /* more than LISTENER_MEMORY_S */
    LEAST_STEADY_BLOCKS = 6,

    /* A wrong verdict on the wiring adds this much suspicion and a right one takes 1 away. Live, one span in ten fails
     * to show a fault, and must not be answered for that. */
    SUSPICION_STEP = 2,
    SUSPICIOUS = 4,
    MOST_SUSPICION = 16,
};

/* Sums over all blocks so far. */
struct totals {
    struct deafness deafness;
    struct block_power power;
};

struct listener {
    struct pool pool;
    const struct array_model *model;
    struct grid grid;
    struct spectra *spectra;
    struct steady steady;
    struct poll changing_poll, steady_poll;
    struct wiring wiring;
    size_t bins;
    uint64_t hops;
    struct totals totals[PAST_BLOCKS]; /* after each number of blocks */
    int suspicion;
    struct findings findings;
    uint64_t found_from_hop; /* where the span of the findings began; UINT64_MAX if there are none */
};

struct listener *listener_create(const struct array_model *model, bool live, struct error *err)
{
    struct listener *listener = NEW(struct listener, 1, err);
    if (!listener)
        return NULL;
    struct pool *pool = &listener->pool;
    listener->model = model;
    listener->spectra = spectra_create(&model->header->channels, &model->whitener, err);
    if (listener->spectra && grid_build(pool, model, &listener->grid, err) &&
        steady_create(pool, model->channels, &listener->steady, err) &&
        poll_create(pool, model, &listener->grid, COMPONENT_CHANGING, live ? LIVE_VOTES : FILE_VOTES, live,
                    &listener->changing_poll, err) &&
        poll_create(pool, model, &listener->grid, COMPONENT_STEADY, STEADY_VOTES, live, &listener->steady_poll, err) &&
        wiring_create(pool, model, &listener->wiring, err))
        return listener;
    listener_destroy(listener);
    return NULL;
}

void listener_restart(struct listener *listener, double bandwidth_hz)
{
    spectra_restart(listener->spectra);
    votes_clear(&listener->changing_poll.votes);
    votes_clear(&listener->steady_poll.votes);
    listener->bins = MIN(array_bins_under(bandwidth_hz), listener->model->header->bins);
    listener->hops = 0;
    listener->totals[0] = (struct totals){0};
    listener->suspicion = 0;
    listener->found_from_hop = UINT64_MAX;
}

static void end_block(struct listener *listener, const struct hop *hop)
{
    const uint64_t blocks = listener->steady.blocks;
    const struct block_power power = steady_power(&listener->steady);
    struct totals *totals = &listener->totals[blocks % PAST_BLOCKS];
    *totals = listener->totals[(blocks - 1) % PAST_BLOCKS];
    totals->power.total += power.total;
    totals->power.floor += power.floor;
    deafness_add(&totals->deafness, listener->model, listener->steady.block);
    steady_vote(&listener->steady, hop, listener->bins, &listener->steady_poll.votes);
}

void listener_feed(struct listener *listener, const float *samples, size_t frames)
{
    for (const struct hop *hop; (hop = spectra_next(listener->spectra, &samples, &frames));) {
        listener->hops++;
        listener->found_from_hop = UINT64_MAX;
        votes_cast(&listener->changing_poll.votes, hop->number,
                   (struct candidates){&hop->spectra, &hop->white, hop->onset, hop->power, listener->bins, true});
        if (steady_add(&listener->steady, hop))
            end_block(listener, hop);
    }
}

/* The first blocks of a sound had too short a past to tell what is steady, and count only if there are no others. */
static void find_steady(struct listener *listener, uint64_t first_hop)
{
    const uint64_t blocks = listener->hops / STEADY_BLOCK_HOPS;
    uint64_t first = MIN(first_hop / STEADY_BLOCK_HOPS, blocks - MIN(blocks, LEAST_STEADY_BLOCKS));
    if (blocks >= STEADY_BLOCKS)
        first = MAX(first, STEADY_BLOCKS - 1);
    struct poll *poll = &listener->steady_poll;
    ballot_gather(&poll->ballot, &poll->votes, first * STEADY_BLOCK_HOPS, listener->hops);
    sources_find(&poll->sources);
}

static void find_changing(struct listener *listener, uint64_t first_hop)
{
    const struct sources *steady = &listener->steady_poll.sources;
    struct poll *poll = &listener->changing_poll;
    ballot_gather(&poll->ballot, &poll->votes, first_hop, listener->hops);
    for (size_t i = 0; i < steady->count; i++)
        ballot_discount(&poll->ballot, steady->list[i].readings[0].summit.direction, poll->sources.scratch);
    sources_find(&poll->sources);
}

static bool is_miswired(struct listener *listener)
{
    const struct sources *changing = &listener->changing_poll.sources, *steady = &listener->steady_poll.sources;
    const size_t count = changing->count + steady->count;
    const enum wiring_verdict verdict =
        count ? wiring_judge(&listener->wiring, changing->count ? changing : steady, count == 1) : WIRING_UNTOLD;
    if (verdict == WIRING_WRONG)
        listener->suspicion = MIN(listener->suspicion + SUSPICION_STEP, MOST_SUSPICION);
    else if (verdict == WIRING_RIGHT && listener->suspicion > 0)
        listener->suspicion--;
    return verdict == WIRING_WRONG || listener->suspicion >= SUSPICIOUS;
}

const struct findings *listener_find(struct listener *listener, double span_s)
{
    static const struct totals nothing;
    const double span_hops = isinf(span_s) ? span_s : round(fmin(span_s, LISTENER_MEMORY_S) / ARRAY_HOP_S);
    const uint64_t first_hop = (uint64_t)fmax((double)listener->hops - span_hops, 0);
    if (first_hop == listener->found_from_hop)
        return &listener->findings;
    listener->found_from_hop = first_hop;
    find_steady(listener, first_hop);
    find_changing(listener, first_hop);

    const struct totals *now = &listener->totals[listener->hops / STEADY_BLOCK_HOPS % PAST_BLOCKS];
    const struct totals *then = first_hop ? &listener->totals[first_hop / STEADY_BLOCK_HOPS % PAST_BLOCKS] : &nothing;
    const int deaf_channel = deafness_channel(&now->deafness, &then->deafness, listener->model->channels);
    listener->findings = (struct findings){
        .changing = &listener->changing_poll.sources,
        .steady = &listener->steady_poll.sources,
        .steady_share = (now->power.floor - then->power.floor) / (now->power.total - then->power.total + 1e-30),
        .end_hop = listener->hops,
        .deaf_channel = deaf_channel,
        .miswired = deaf_channel < 0 && is_miswired(listener),
    };
    return &listener->findings;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    spectra_destroy(listener->spectra);
    pool_release(&listener->pool);
    free(listener);
}
