/* The model that a store says to use. */
#ifndef LOCATE_CURRENT_MODEL_H
#define LOCATE_CURRENT_MODEL_H

#include "core/model/model.h"
#include "db/store.h"

/* Fails if the store has none, or if it is damaged. */
struct model *current_model_load(struct store *store, struct error *err);

/* The same, from a store that is open only meanwhile. */
struct model *current_model_read(const char *store_path, struct error *err);

#endif
