/* How strongly a ballot speaks for a source, beside the sources that were found before it.
 *
 * An echo is a plane wave too, and gathers votes. But it is never heard without the sound that it repeats, whereas a
 * second talker has moments of their own. So the votes are divided into cells, which are moments for onsets and bands
 * for steady sound, and a source gains only from the cells that it explains better than any earlier source does. */
#ifndef CORE_ARRAY_SUPPORT_H
#define CORE_ARRAY_SUPPORT_H

#include "core/array/ballot.h"

struct vote_support {
    const struct ballot *ballot;
    enum component component;
    size_t cells;
    uint32_t *cell_of_seat;
    float *weight, *bar, *gain; /* for each cell; the bar is what a further source must beat */
    float *scratch;
};

/* The ballot is borrowed. */
bool support_create(struct pool *pool, const struct ballot *ballot, size_t most_votes, enum component component,
                    struct vote_support *support, struct error *err);

/* Begins anew with what the ballot now holds. */
void support_start(struct vote_support *support);

/* In nats, for a source that has these odds at each seat. */
double support_weigh(struct vote_support *support, const float *odds);

/* Makes a source one of the earlier ones. */
void support_accept(struct vote_support *support, const float *odds);

/* What a source must reach. first_nats is that of the first source, or 0 if this is the first. */
double support_least(const struct vote_support *support, double first_nats);

#endif
