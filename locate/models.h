/* The model to locate with: a store's current one, a preset, or a table of capsules. */
#ifndef LOCATE_MODELS_H
#define LOCATE_MODELS_H

#include "core/model/model.h"
#include "db/store.h"

/* Fails if the store has none, or if it is damaged. */
struct model *current_model_load(struct store *store, struct error *err);

/* Also fails if it is an array that was only oriented, and so has no clouds. */
struct model *current_calibration_load(struct store *store, struct error *err);

/* As the first, from a store that is open only meanwhile. */
struct model *current_model_read(const char *store_path, struct error *err);

/* Of a preset's name, or else of the path of a table with the columns channel, x_m, y_m and z_m. */
struct model *array_model_read(const char *name, struct error *err);

/* Of the store if it has a model, and otherwise of the array. One of the two may be NULL. */
struct model *model_choose(const char *store_path, const char *array_name, struct error *err);

#endif
