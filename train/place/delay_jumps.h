/* Checks the labels of an array's clouds by the delays between its capsules. These change smoothly with the azimuth,
 * so a jump shows a slip, or a stretch out of order, at steps that are far too wide for the ripple. */
#ifndef TRAIN_PLACE_DELAY_JUMPS_H
#define TRAIN_PLACE_DELAY_JUMPS_H

#include "train/place/pivot_row.h"

/* delays_s has a row for each cloud of the corpus and a column for each capsule; with under two, nothing is checked.
 * One wrong label makes no jump, because the clouds on either side of it agree. */
bool delay_jumps_check(const struct pivot_row *row, struct matrix delays_s, struct error *err);

#endif
