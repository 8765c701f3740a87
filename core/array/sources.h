/* How many sources a ballot holds, and where they are. */
#ifndef CORE_ARRAY_SOURCES_H
#define CORE_ARRAY_SOURCES_H

#include "core/array/climb.h"
#include "core/array/support.h"

enum { SOURCE_READINGS = 3 };

/* One way to explain a source's votes. */
struct bearing {
    struct summit summit;
    double nats;
};

struct array_source {
    struct bearing readings[SOURCE_READINGS]; /* the best first */
    size_t reading_count;
    double least_nats;
    double power_share; /* of the power that the sources explain */
    double mean_hop;
    float tally[GRID_PLACES]; /* of its own votes */
    float *odds;              /* for each seat */
};

struct sources {
    const struct ballot *ballot;
    const struct grid *grid;
    struct vote_support support;
    struct array_source list[CUE_MOST_SOURCES]; /* in the order in which they were found */
    size_t count;
    double explained; /* the share of the ballot's weight that belongs to the sources */
    float *rest;      /* for each seat: its background and all sources' odds */
    float *scratch;
};

/* The ballot and the grid are borrowed. */
bool sources_create(struct pool *pool, const struct ballot *ballot, const struct grid *grid, size_t most_votes,
                    enum component component, struct sources *sources, struct error *err);

/* From what the ballot now holds. */
void sources_find(struct sources *sources);

/* What the votes that the sources leave say for one more, at the summit nearest to a direction. */
struct bearing sources_try(struct sources *sources, struct direction start);

/* The share of a seat's vote that belongs to a source. */
static inline float sources_allegiance(const struct sources *sources, const struct array_source *source, size_t seat)
{
    return source->odds[seat] / sources->rest[seat];
}

/* Whether a source there could not be told from one of the readings of this source. */
bool source_is_at(const struct array_source *source, struct direction direction);

#endif
