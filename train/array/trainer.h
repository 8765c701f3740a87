/* Trains the array cue, on takes of any sound from a sweep, a walk or an import. */
#ifndef TRAIN_ARRAY_TRAINER_H
#define TRAIN_ARRAY_TRAINER_H

#include "train/cue_trainer.h"

extern const struct cue_trainer_kind array_trainer_kind;

/* The first channel that the takes show to be a working microphone. */
size_t array_trainer_first_channel(struct cue_trainer *base);

/* Of a sweep. label_deg is NaN but for the pivots. Fits a smooth model robustly to all of them, and gives the azimuth
 * and sigma at which it hears each, in the labels' frame; of places that sound the same, the nearest to its label.
 * Leaves heard alone if it has no means to tell. Labels that the model cannot follow get a wide sigma. */
bool array_trainer_hear_labels(struct cue_trainer *base, const double *label_deg, struct cloud_place *heard,
                               struct error *err);

/* Of clouds that no metric orders along a circle. Fills each azimuth and sigma, or fails with what to do. */
bool array_trainer_place(struct cue_trainer *base, const double *label_deg, struct cloud_place *places,
                         struct error *err);

enum { WALK_COVERAGE_SECTORS = 12 };

/* Counts the takes of a walk that training would use, but for the pivots', in sectors of 30 degrees about 0, 30... 330.
 * A sector that needs none, behind a line of capsules or at its ends, has SIZE_MAX. Fails while they cannot be placed.
 * array is as for train. */
bool walk_coverage(struct store *store, const struct model *array, size_t takes[WALK_COVERAGE_SECTORS],
                   struct error *err);

#endif
