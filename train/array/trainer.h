/* Trains the array cue, on takes of any sound from a sweep, a walk or an import. */
#ifndef TRAIN_ARRAY_TRAINER_H
#define TRAIN_ARRAY_TRAINER_H

#include "train/cue_trainer.h"

extern const struct cue_trainer_kind array_trainer_kind;

enum { WALK_COVERAGE_SECTORS = 12 };

/* Counts the takes of a walk that training would use, but for the pivots', in sectors of 30 degrees about 0, 30... 330.
 * A sector that needs none, behind a line of capsules or at its ends, has SIZE_MAX. Fails while they cannot be placed.
 * array is as for train. */
bool walk_coverage(struct store *store, const struct model *array, size_t takes[WALK_COVERAGE_SECTORS],
                   struct error *err);

#endif
