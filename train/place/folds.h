/* Undoing the folds that only the pivots can show.
 *
 * Where a room is nearly symmetric about the microphone, the clouds at two wide steps can sound more like each other's
 * mirror images than like their own neighbours. Nothing in the sound tells which edges are false, but the spans through
 * them disagree with their labels. */
#ifndef TRAIN_PLACE_FOLDS_H
#define TRAIN_PLACE_FOLDS_H

#include "train/place/separation.h"

/* Raises the doubt of the long links in such spans until the chains come out in agreement with all pivots. If they
 * never do, it is a label that is wrong, and the separations are left as they were. */
bool folds_undo(const struct corpus *corpus, struct separations *separations, struct error *err);

#endif
