/* The trials of cross-validation: the search is run on takes that its classes were made without. */
#ifndef TRAIN_RIPPLE_TRIALS_H
#define TRAIN_RIPPLE_TRIALS_H

#include "train/ripple/classes.h"

/* Gives the model its mirror axis, its threshold and its sigma. Fills the placement's errors and, if the model is of no
 * use, fault. */
bool trials_complete_model(struct pool *pool, const struct excerpts *excerpts, const struct placement *placement,
                           const struct ripple_field *field, struct ripple_model *model, struct error *fault,
                           struct error *err);

#endif
