/* Cross-validation: the locator is run on takes that its classes were made without. That measures its error, and sets
 * the strength that an answer must have and the rule that gives its sigma. */
#ifndef TRAIN_RIPPLE_VALIDATION_H
#define TRAIN_RIPPLE_VALIDATION_H

#include "train/ripple/gaussian_process.h"

/* The model must be complete but for what this finds. Its classes are overwritten, and have to be made again. */
bool validation_run(struct pool *pool, const struct corpus *corpus, const struct sites *sites,
                    const struct process *processes, const struct progress *progress, struct calibration *calibration,
                    struct ripple_model *model, struct error *err);

#endif
