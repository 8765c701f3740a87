/* How intrinsic distances err, as shares of the true length. fit/gaps.c writes this file. */
#ifndef TRAIN_PLACE_CONSTANTS_H
#define TRAIN_PLACE_CONSTANTS_H

#define GAP_ERROR 0.08
#define GAP_MOST_SHORTFALL 0.75
#define GAP_MOST_EXCESS 0.75
#define STRETCH_ERROR 0.1

#endif
