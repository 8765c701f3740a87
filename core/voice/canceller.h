/* Takes what a device plays out of what its capsules hear, by a Kalman filter on the echo's path in partitioned blocks
 * (Enzner and Vary, 2006). All capsules share the filter's gain. Only create allocates. */
#ifndef CORE_VOICE_CANCELLER_H
#define CORE_VOICE_CANCELLER_H

#include "core/array/steering.h"

enum { CANCELLER_BLOCK_FRAMES = 256 };

struct echo_canceller;

/* The pool owns it. */
struct echo_canceller *canceller_create(struct pool *pool, size_t most_channels, struct error *err);

/* Forgets the path. This comes before the first block. */
void canceller_restart(struct echo_canceller *canceller, size_t channels);

/* Takes a block of what was played, and cleans the same block of interleaved channels in place. The echo may lag by
 * up to about a quarter of a second. There is no delay. */
void canceller_apply(struct echo_canceller *canceller, const float *played, float *heard);

/* For each of an array's bins, the echo that is likely to be left in the last two blocks, over all that is left.
 * NULL while nothing is being played. */
const pack *canceller_residue(const struct echo_canceller *canceller);

#endif
