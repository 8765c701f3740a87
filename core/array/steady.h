/* The sound that is always there, such as a fan's. It has no onsets, so each block's main response votes instead. */
#ifndef CORE_ARRAY_STEADY_H
#define CORE_ARRAY_STEADY_H

#include "core/array/spectra.h"
#include "core/array/votes.h"

enum {
    STEADY_BLOCK_HOPS = 16, /* 64 ms */
    STEADY_BLOCKS = 4,      /* a bin is steady if its power has hardly changed in so many */
};

/* All of it is complete when steady_add has returned true. */
struct steady {
    struct cross_spectra block;
    uint64_t blocks;
    float powers[STEADY_BLOCKS][ARRAY_BINS]; /* summed over the hops of each of the latest blocks */
};

bool steady_create(struct pool *pool, size_t channels, struct steady *steady, struct error *err);

/* Takes every hop, from number 0 on. Returns whether it completed a block. */
bool steady_add(struct steady *steady, const struct hop *hop);

/* Casts the votes of a complete block, whose last hop this is. */
void steady_vote(const struct steady *steady, const struct hop *hop, size_t bins, struct votes *votes);

/* The power of the newest complete block, and how much of it has been there in all the latest ones. */
struct block_power {
    double total, floor;
};

struct block_power steady_power(const struct steady *steady);

#endif
