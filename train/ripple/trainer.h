/* Makes the ripple cue's part of a model, and gives the metric that orders the clouds of a sweep. */
#ifndef TRAIN_RIPPLE_TRAINER_H
#define TRAIN_RIPPLE_TRAINER_H

#include "train/cue_trainer.h"

extern const struct cue_trainer_kind ripple_trainer_kind;

#endif
