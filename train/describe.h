/* The calibration, as the model keeps it. */
#ifndef TRAIN_DESCRIBE_H
#define TRAIN_DESCRIBE_H

#include "train/place/placing.h"

/* Fills everything but what cross-validation finds. */
bool describe_calibration(struct pool *pool, const struct corpus *corpus, const struct cue_metric *metric,
                          const struct places *places, const struct suspects *suspects, struct calibration *calibration,
                          struct error *err);

#endif
