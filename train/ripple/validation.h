/* Cross-validation: the locator is run on takes that its classes were made without. That measures its error, and sets
 * the strength that an answer must have and the rule that gives its sigma. */
#ifndef TRAIN_RIPPLE_VALIDATION_H
#define TRAIN_RIPPLE_VALIDATION_H

#include "train/ripple/gaussian_process.h"

/* The model must be complete but for what this finds. sites are the placement's, with their means. Fills the
 * placement's errors and, if the model is of no use, fault. */
bool validation_run(struct pool *pool, const struct excerpts *excerpts, const struct placement *placement,
                    const struct sites *sites, const struct process *processes, struct ripple_model *model,
                    struct error *fault, struct error *err);

#endif
