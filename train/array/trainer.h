/* Trains the array cue, on takes of any sound from a sweep, a walk or an import. */
#ifndef TRAIN_ARRAY_TRAINER_H
#define TRAIN_ARRAY_TRAINER_H

#include "train/cue_trainer.h"

extern const struct cue_trainer_kind array_trainer_kind;

#endif
