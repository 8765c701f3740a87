#include "serve/succession.h"

/* Longer than speech takes to be located. A model that has no answer by then takes over all the same. */
enum { LONGEST_OVERLAP_FRAMES = 4 * TRACKER_RATE_HZ };

static struct tracker *tracker_of(const struct loaded_model *loaded)
{
    return loaded ? loaded->tracker : NULL;
}

static void hand_over(struct succession *succession)
{
    store_watch_retire(succession->watch, succession->current);
    succession->current = succession->next;
    succession->next = NULL;
}

bool succession_prepare(struct succession *succession, int source_rate_hz, struct error *err)
{
    store_watch_expect(succession->watch, source_rate_hz);
    struct loaded_model *offered = store_watch_take(succession->watch);
    if (offered) {
        store_watch_retire(succession->watch, succession->next);
        succession->next = offered;
        succession->overlap_frames = 0;
        if (!offered->model || !source_rate_hz || !tracker_of(succession->current))
            hand_over(succession);
    }
    return (!succession->current || loaded_model_tune(succession->current, source_rate_hz, err)) &&
           (!succession->next || loaded_model_tune(succession->next, source_rate_hz, err));
}

void succession_feed(struct succession *succession, const float *samples, size_t frames)
{
    if (tracker_of(succession->current))
        tracker_feed(succession->current->tracker, samples, frames);
    if (tracker_of(succession->next))
        tracker_feed(succession->next->tracker, samples, frames);
    succession->overlap_frames += succession->next ? frames : 0;
}

static struct estimate estimate_of(const struct loaded_model *loaded)
{
    return tracker_of(loaded) ? tracker_estimate(loaded->tracker) : estimate_blank(ESTIMATE_NO_MODEL, 0);
}

struct estimate succession_estimate(struct succession *succession)
{
    const struct estimate current = estimate_of(succession->current);
    if (!succession->next)
        return current;
    const struct estimate next = estimate_of(succession->next);
    const bool would_leave_gap = current.status == ESTIMATE_OK && next.status != ESTIMATE_OK;
    if (would_leave_gap && succession->overlap_frames < LONGEST_OVERLAP_FRAMES)
        return current;
    hand_over(succession);
    return next;
}

void succession_forget(struct succession *succession)
{
    if (succession->next)
        hand_over(succession);
    if (tracker_of(succession->current))
        tracker_forget(succession->current->tracker);
}

const struct stored_model *succession_model(const struct succession *succession)
{
    static const struct stored_model none;
    return succession->current ? &succession->current->stored : &none;
}

void succession_end(struct succession *succession)
{
    hand_over(succession);
    hand_over(succession);
}
