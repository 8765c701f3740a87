/* All that one component of the sound needs, from its votes to its sources. */
#ifndef CORE_ARRAY_POLL_H
#define CORE_ARRAY_POLL_H

#include "core/array/sources.h"

/* Its members point at each other, so it must stay where it was created. */
struct poll {
    struct votes votes;
    struct ballot ballot;
    struct sources sources;
};

static inline bool poll_create(struct pool *pool, const struct array_model *model, const struct grid *grid,
                               enum component component, size_t capacity, bool forgetful, struct poll *poll,
                               struct error *err)
{
    return votes_create(pool, model, grid, capacity, forgetful, &poll->votes, err) &&
           ballot_create(pool, model, capacity, &poll->ballot, err) &&
           sources_create(pool, &poll->ballot, grid, capacity, component, &poll->sources, err);
}

#endif
