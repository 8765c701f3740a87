/* Trains the echo cue: takes become rows of lags, the rows give the room, and cross-validation judges it. */
#ifndef TRAIN_ECHO_TRAINER_H
#define TRAIN_ECHO_TRAINER_H

#include "train/cue_trainer.h"

extern const struct cue_trainer_kind echo_trainer_kind;

#endif
