#include "serve/handover.h"

/* Longer than speech takes to be located. A model that has no answer by then takes over all the same. */
enum { LONGEST_OVERLAP_FRAMES = 4 * CUE_RATE_HZ };

static void hand_over(struct handover *handover)
{
    store_watch_retire(handover->watch, handover->current);
    handover->current = handover->next;
    handover->next = NULL;
}

void handover_restart(struct handover *handover, const struct pcm_info *source)
{
    handover->source = source;
    if (handover->next)
        hand_over(handover);
    if (source)
        loaded_model_restart(handover->current, source->rate_hz, source->layout);
}

void handover_look(struct handover *handover)
{
    struct loaded_model *offered = store_watch_take(handover->watch);
    if (!offered)
        return;
    store_watch_retire(handover->watch, handover->next);
    handover->next = offered;
    handover->overlap_frames = 0;
    if (handover->source)
        loaded_model_restart(offered, handover->source->rate_hz, handover->source->layout);
    if (!offered->model || !handover->source || !handover_model(handover)->id)
        hand_over(handover);
}

void handover_feed(struct handover *handover, struct sound block)
{
    loaded_model_feed(handover->current, block);
    loaded_model_feed(handover->next, block);
    handover->overlap_frames += handover->next ? block.frames : 0;
}

struct estimate handover_estimate(struct handover *handover)
{
    const struct estimate current = loaded_model_estimate(handover->current);
    if (!handover->next)
        return current;
    const struct estimate next = loaded_model_estimate(handover->next);
    const bool would_leave_gap = current.status == ESTIMATE_OK && next.status != ESTIMATE_OK;
    if (would_leave_gap && handover->overlap_frames < LONGEST_OVERLAP_FRAMES)
        return current;
    hand_over(handover);
    return next;
}

const struct stored_model *handover_model(const struct handover *handover)
{
    static const struct stored_model none;
    return handover->current ? &handover->current->stored : &none;
}

void handover_end(struct handover *handover)
{
    hand_over(handover);
    hand_over(handover);
}
