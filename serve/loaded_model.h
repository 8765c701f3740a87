/* A model with its tracker: what is swapped as one when the store's current model changes. */
#ifndef SERVE_LOADED_MODEL_H
#define SERVE_LOADED_MODEL_H

#include "db/models.h"
#include "locate/channel_picker.h"
#include "locate/tracker.h"

/* That of a store without a model is all zeroes. */
struct loaded_model {
    struct stored_model stored;
    struct model *model;
    struct tracker *tracker;
    struct channel_picker picker;
    struct error mismatch; /* why the microphone's channels cannot be used; "" if they can */
};

/* stored describes the store's current model. */
struct loaded_model *loaded_model_read(struct store *store, const struct stored_model *stored, struct error *err);
void loaded_model_destroy(struct loaded_model *loaded);

/* The three below do not allocate, and take NULL for no model. restart comes first, and after each gap. */
void loaded_model_restart(struct loaded_model *loaded, int source_rate_hz, struct channel_layout layout);

/* The block is at CUE_RATE_HZ. scratch has room for a copy of it. */
void loaded_model_feed(struct loaded_model *loaded, struct sound block, float *scratch);

struct estimate loaded_model_estimate(struct loaded_model *loaded, const struct frame *frame);

#endif
