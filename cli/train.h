/* Training as the user sees it, for the commands that end with it. */
#ifndef CLI_TRAIN_H
#define CLI_TRAIN_H

#include "cli/command.h"
#include "core/model/model.h"

extern const struct option_spec start_array_option;

/* The model of that option, or NULL if it was not given. */
bool call_start_array(const struct call *call, struct model **array, struct error *err);

/* Trains the store, with progress, and prints how the model did. array is as for train. */
enum status train_store(const char *db_path, const struct model *array, bool json);

#endif
