#include "core/array/ballot.h"

#include "core/array/odds.h"

/* For a vote that has hardly risen, a steady source is this much likelier than a new one. It also takes some of the
 * vote's weight, which would otherwise count against every new source. */
#define STEADY_WEIGHT 6.F
#define STEADY_CLAIM 2.F

bool ballot_create(struct pool *pool, const struct array_model *model, size_t most_votes, struct ballot *ballot,
                   struct error *err)
{
    const size_t seats = ballot_most_seats(most_votes);
    *ballot = (struct ballot){
        .model = model,
        .votes = POOL_NEW(pool, const struct vote *, seats),
        .weight = POOL_NEW(pool, float, seats),
        .background = POOL_NEW(pool, float, seats),
        .x = POOL_NEW(pool, float, seats * 2 * model->channels),
    };
    return pool_ok(pool, err);
}

static void seat_vote(struct ballot *ballot, size_t seat, const struct vote *vote)
{
    const size_t channels = ballot->model->channels, lane = seat % BALLOT_PACK;
    float *x = ballot->x + (seat - lane) * 2 * channels + lane;
    ballot->votes[seat] = vote;
    ballot->weight[seat] = vote ? vote->weight : 0;
    ballot->background[seat] = vote ? vote->background : 1;
    for (size_t m = 0; m < channels; m++, x += 2 * BALLOT_PACK) {
        x[0] = vote ? vote->x[m] : 0;
        x[BALLOT_PACK] = vote ? vote->x[channels + m] : 0;
    }
}

void ballot_gather(struct ballot *ballot, const struct votes *votes, uint64_t first_hop, uint64_t end_hop)
{
    size_t first = votes->count, next[ARRAY_BINS] = {0};
    for (; first > 0 && votes_at(votes, first - 1)->hop >= first_hop; first--)
        next[votes_at(votes, first - 1)->bin]++;
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        ballot->first_seat[k + 1] = ballot->first_seat[k] + (next[k] + BALLOT_PACK - 1) / BALLOT_PACK * BALLOT_PACK;
        next[k] = ballot->first_seat[k];
    }
    for (size_t i = first; i < votes->count; i++)
        seat_vote(ballot, next[votes_at(votes, i)->bin]++, votes_at(votes, i));
    for (size_t k = 0; k < ARRAY_BINS; k++)
        for (size_t seat = next[k]; seat < ballot->first_seat[k + 1]; seat++)
            seat_vote(ballot, seat, NULL);
    ballot->first_hop = first_hop;
    ballot->end_hop = end_hop;
}

VECTORISED void ballot_odds(const struct ballot *ballot, struct direction direction, float *odds)
{
    const struct odds_shape shape = odds_shape_of(ballot->model->channels);
    struct channel_spectra response;
    response_white(ballot->model, direction, &response);
    for (size_t k = 0; k < ARRAY_BINS; k++)
        for (size_t seat = ballot->first_seat[k]; seat < ballot->first_seat[k + 1]; seat += BALLOT_PACK) {
            float re[BALLOT_PACK], im[BALLOT_PACK];
            ballot_project(ballot, k, seat, &response, re, im);
#pragma omp simd
            for (size_t i = 0; i < BALLOT_PACK; i++)
                odds[seat + i] = odds_of(shape, re[i] * re[i] + im[i] * im[i]);
        }
}

void ballot_discount(struct ballot *ballot, struct direction direction, float *scratch)
{
    ballot_odds(ballot, direction, scratch);
    for (size_t seat = 0; seat < ballot_seats(ballot); seat++) {
        const float odds = ballot->votes[seat] ? ballot->votes[seat]->doubt * scratch[seat] : 0;
        ballot->weight[seat] *= ballot->background[seat] / (ballot->background[seat] + STEADY_CLAIM * odds);
        ballot->background[seat] += STEADY_WEIGHT * odds;
    }
}

static inline void flush(uint16_t *sums, float *tally)
{
    for (size_t place = 0; place < GRID_PLACES; place++) {
        tally[place] += (float)sums[place];
        sums[place] = 0;
    }
}

/* In small integers, of which twice as many fit a vector. */
VECTORISED void ballot_tally(const struct ballot *ballot, const float *weight, float *tally)
{
    enum { STEPS = 8, MOST_SHARES = UINT16_MAX / UINT8_MAX };
    uint16_t sums[GRID_PLACES] = {0};
    int shares = 0;
    memset(tally, 0, GRID_PLACES * sizeof *tally);
    for (size_t seat = 0, seats = ballot_seats(ballot); seat < seats; seat++) {
        const uint16_t share = (uint16_t)(STEPS * smaller(larger(weight[seat], 0), 2) + 0.5F);
        if (!share)
            continue;
        if (shares + share > MOST_SHARES) {
            flush(sums, tally);
            shares = 0;
        }
        shares += share;
        const uint8_t *marks = ballot->votes[seat]->marks;
#pragma omp simd
        for (size_t place = 0; place < GRID_PLACES; place++)
            sums[place] += (uint16_t)(share * marks[place]);
    }
    flush(sums, tally);
}
