/* Training as the user sees it, for the commands that end with it. */
#ifndef CLI_TRAIN_H
#define CLI_TRAIN_H

#include "cli/command.h"

/* Trains the store, with progress, and prints how the model did. */
enum status train_store(const char *db_path, bool json);

#endif
