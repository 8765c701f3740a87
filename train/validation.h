/* What the cues' cross-validations share: the folds, and the summary of the errors. */
#ifndef TRAIN_VALIDATION_H
#define TRAIN_VALIDATION_H

#include "train/cue_trainer.h"

/* One take of each site is left out; then every even site; then every odd one. */
enum fold { FOLD_TAKES, FOLD_EVEN_SITES, FOLD_ODD_SITES, FOLDS };

/* Whether a fold asks about a site. */
bool fold_asks(const struct sites *sites, enum fold fold, size_t index);

/* Of the errors that a cue left for count clouds. */
bool validation_summarise(const struct cloud_errors *errors, size_t count, struct cue_trials *trials,
                          struct error *err);

#endif
