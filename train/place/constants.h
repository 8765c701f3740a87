/* How intrinsic distances err, as shares of the true length. fit/gaps.c writes this, from 24 rooms. */
#ifndef TRAIN_PLACE_CONSTANTS_H
#define TRAIN_PLACE_CONSTANTS_H

/* The deviation of a gap between neighbours, besides its noise. */
#define GAP_ERROR 0.100

#endif
