/* The votes that have been cast, in order of time. Each is weighed against the grid once, so that asking is cheap. */
#ifndef CORE_ARRAY_VOTES_H
#define CORE_ARRAY_VOTES_H

#include "core/array/grid.h"

struct vote {
    uint64_t hop;
    uint32_t bin;
    float weight;
    float doubt; /* 0 to 1, that it is an onset */
    float power;
    float background;           /* its odds if it comes from no source in particular */
    uint8_t marks[GRID_PLACES]; /* in proportion to the log odds that a source at each place would add */
    float x[];                  /* whitened and of length 1: the channels' real parts, then their imaginary parts */
};

struct votes {
    const struct array_model *model;
    const struct grid *grid;
    float hiss_scale[ARRAY_BINS];
    char *ring;
    size_t vote_bytes, capacity, oldest, count;
    bool forgetful;           /* when full, it drops the oldest vote. Otherwise it drops every second one, */
    uint64_t offered, stride; /* and from then on keeps only one vote in so many */
};

/* The model and the grid are borrowed. */
bool votes_create(struct pool *pool, const struct array_model *model, const struct grid *grid, size_t capacity,
                  bool forgetful, struct votes *votes, struct error *err);

void votes_clear(struct votes *votes);

/* What is offered for voting: a spectrum as the channels heard it and whitened, and a weight and a power for each bin.
 */
struct candidates {
    const struct channel_spectra *raw, *white;
    const float *weight, *power;
    size_t bins;    /* that may vote, from the lowest */
    bool every_hop; /* is offered. As neighbours say much the same, every second bin then votes, and counts twice. */
};

/* A vote from each bin whose weight is worth the work. */
void votes_cast(struct votes *votes, uint64_t hop, struct candidates candidates);

/* The same for a spectrum that has yet to be whitened. */
void votes_cast_raw(struct votes *votes, uint64_t hop, struct candidates candidates);

/* Counted from the oldest. */
static inline struct vote *votes_at(const struct votes *votes, size_t index)
{
    const size_t place = votes->oldest + index;
    return (struct vote *)(votes->ring + (place - (place >= votes->capacity) * votes->capacity) * votes->vote_bytes);
}

#endif
