/* Training as the user sees it, for the commands that end with it. */
#ifndef CLI_TRAIN_H
#define CLI_TRAIN_H

#include "cli/command.h"
#include "core/model/model.h"

/* Trains the store, with progress, and prints how the model did. array is as for train. */
enum status train_store(const char *db_path, const struct model *array, bool json);

#endif
