/* The model in use and the one that is to follow it. A new engine has heard nothing, so both listen until the
 * new one has an answer: the change of model then leaves no gap. For the audio thread alone; nothing here allocates. */
#ifndef SERVE_HANDOVER_H
#define SERVE_HANDOVER_H

#include "serve/store_watch.h"
#include "sound/pcm.h"

/* Start from {watch}. */
struct handover {
    struct store_watch *watch;
    struct loaded_model *current, *next; /* either may be NULL */
    const struct pcm_info *source;       /* NULL while there is none */
    size_t overlap_frames;               /* that both have heard */
};

/* For a source that has been opened, has had a gap, or is gone. With no answer to keep up, the next model takes over at
 * once. The source is borrowed until the next call. */
void handover_restart(struct handover *handover, const struct pcm_info *source);

/* Takes up what the store has to offer. */
void handover_look(struct handover *handover);

/* As loaded_model_feed. */
void handover_feed(struct handover *handover, struct sound block);

/* The answer of whichever model is then in use. */
struct estimate handover_estimate(struct handover *handover);

/* All zeroes if there is no model. */
const struct stored_model *handover_model(const struct handover *handover);

/* Hands both models back. */
void handover_end(struct handover *handover);

#endif
