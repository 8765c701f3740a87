/* A model with its engine: what is swapped as one when the store's current model changes. */
#ifndef SERVE_LOADED_MODEL_H
#define SERVE_LOADED_MODEL_H

#include "core/sound.h"
#include "db/models.h"
#include "locate/engine.h"

/* That of a store without a model is all zeroes. */
struct loaded_model {
    struct stored_model stored;
    struct model *model;
    struct engine *engine;
    struct error mismatch; /* why the microphone's channels cannot be used; "" if they can */
};

/* stored describes the store's current model. */
struct loaded_model *loaded_model_read(struct store *store, const struct stored_model *stored,
                                       const struct engine_settings *settings, struct error *err);
void loaded_model_destroy(struct loaded_model *loaded);

/* The three below do not allocate, and take NULL for no model. restart comes first, and after each gap. */
void loaded_model_restart(struct loaded_model *loaded, int source_rate_hz, struct channel_layout layout);

/* The block is at CUE_RATE_HZ. */
void loaded_model_feed(struct loaded_model *loaded, struct sound block);

struct estimate loaded_model_estimate(struct loaded_model *loaded);

#endif
