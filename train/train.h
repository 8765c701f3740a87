/* From the store's takes to a model, with nothing to set. */
#ifndef TRAIN_TRAIN_H
#define TRAIN_TRAIN_H

#include "core/model/model.h"
#include "core/progress.h"
#include "db/sweeps.h"

/* Trains on the chosen sweeps, stores the model and makes it current. On failure the store is as it was.
 * set says what was trained on. array is NULL, or the model of a preset or a table of capsules to start from.
 * progress may be NULL. */
struct model *train(struct store *store, const struct model *array, const struct progress *progress,
                    struct training_set *set, struct error *err);

#endif
