/* A model with its tracker: what is swapped as one when the store's current model changes. */
#ifndef SERVE_LOADED_MODEL_H
#define SERVE_LOADED_MODEL_H

#include "db/models.h"
#include "locate/tracker.h"

/* That of a store without a model is all zeroes. */
struct loaded_model {
    struct stored_model stored;
    struct model *model;
    struct tracker *tracker; /* NULL until it is tuned */
    int source_rate_hz;
};

/* stored describes the store's current model. */
struct loaded_model *loaded_model_read(struct store *store, const struct stored_model *stored, struct error *err);

/* Makes the tracker for a source of this rate, unless it has been made or the rate is 0. */
bool loaded_model_tune(struct loaded_model *loaded, int source_rate_hz, struct error *err);

void loaded_model_destroy(struct loaded_model *loaded);

#endif
