/* What the cues' cross-validations share: the folds, and the summary of the errors. */
#ifndef TRAIN_VALIDATION_H
#define TRAIN_VALIDATION_H

#include "train/cue_trainer.h"

/* One take of each site is left out; then every even site; then every odd one. */
enum fold { FOLD_TAKES, FOLD_EVEN_SITES, FOLD_ODD_SITES, FOLDS };

/* Whether a fold asks about a site. */
bool fold_asks(const struct sites *sites, enum fold fold, size_t index);

/* Of the errors that a cue left for the corpus's clouds. Half a slice of a turning table is found by its other half
 * better than any other sound would be, so that error is struck out, and leaving out a take counts as leaving out its
 * cloud. */
bool validation_summarise(const struct corpus *corpus, struct cloud_errors *errors, struct cue_trials *trials,
                          struct error *err);

#endif
