/* The votes of one span, sorted by bin into packs, so that a direction is tried on a whole pack at once. */
#ifndef CORE_ARRAY_BALLOT_H
#define CORE_ARRAY_BALLOT_H

#include "core/array/votes.h"

enum { BALLOT_PACK = 8 };

/* The arrays have a value for each seat. Empty seats, which fill up a bin's last pack, have no weight. */
struct ballot {
    const struct array_model *model;
    size_t first_seat[ARRAY_BINS + 1]; /* of each bin, and then the number of seats */
    uint64_t first_hop, end_hop;
    const struct vote **votes; /* NULL if the seat is empty */
    float *weight, *background;
    float *x; /* pack by pack: channels x (real, imaginary) x BALLOT_PACK */
};

/* The most seats that so many votes can take. */
static inline size_t ballot_most_seats(size_t votes)
{
    return votes + (size_t)ARRAY_BINS * BALLOT_PACK;
}

static inline size_t ballot_seats(const struct ballot *ballot)
{
    return ballot->first_seat[ARRAY_BINS];
}

bool ballot_create(struct pool *pool, const struct array_model *model, size_t most_votes, struct ballot *ballot,
                   struct error *err);

/* Takes the votes from first_hop on. They are borrowed until the next is cast. */
void ballot_gather(struct ballot *ballot, const struct votes *votes, uint64_t first_hop, uint64_t end_hop);

/* a' x for the pack that begins at a seat. */
static inline void ballot_project(const struct ballot *ballot, size_t bin, size_t seat, const struct channel_spectra *a,
                                  float *restrict re, float *restrict im)
{
    const size_t channels = ballot->model->channels;
    const float *x = ballot->x + seat * 2 * channels;
    for (size_t i = 0; i < BALLOT_PACK; i++)
        re[i] = im[i] = 0;
    for (size_t m = 0; m < channels; m++, x += 2 * BALLOT_PACK) {
#pragma omp simd
        for (size_t i = 0; i < BALLOT_PACK; i++) {
            re[i] += a->re[m][bin] * x[i] + a->im[m][bin] * x[BALLOT_PACK + i];
            im[i] += a->re[m][bin] * x[BALLOT_PACK + i] - a->im[m][bin] * x[i];
        }
    }
}

/* Each seat's odds for a source in this direction. */
void ballot_odds(const struct ballot *ballot, struct direction direction, float *odds);

/* Makes a steady source part of the background, since its power too rises now and then, if seldom far. scratch has room
 * for each seat. */
void ballot_discount(struct ballot *ballot, struct direction direction, float *scratch);

/* In proportion to the sum of the votes' marks at each place of the grid, with a weight of up to 2 for each seat. */
void ballot_tally(const struct ballot *ballot, const float *weight, float *tally);

#endif
