/* The model in use and the one that is to follow it. A new tracker has heard nothing, so both listen until the
 * new one has an answer: the change of model then leaves no gap. For the audio thread alone. */
#ifndef SERVE_SUCCESSION_H
#define SERVE_SUCCESSION_H

#include "serve/store_watch.h"

/* Start from {watch}. */
struct succession {
    struct store_watch *watch;
    struct loaded_model *current, *next; /* either may be NULL */
    size_t overlap_frames;               /* that both have heard */
};

/* Takes up what the store has to offer, and tunes both models to the source; 0 Hz stands for none. This allocates
 * only if the source has changed since a model was loaded. */
bool succession_prepare(struct succession *succession, int source_rate_hz, struct error *err);

/* Sound at TRACKER_RATE_HZ. */
void succession_feed(struct succession *succession, const float *samples, size_t frames);

/* The answer of whichever model is then in use. */
struct estimate succession_estimate(struct succession *succession);

/* After a gap in the sound. With no answer to keep up, the next model takes over at once. */
void succession_forget(struct succession *succession);

/* All zeroes if there is no model. */
const struct stored_model *succession_model(const struct succession *succession);

/* Hands both models back. */
void succession_end(struct succession *succession);

#endif
