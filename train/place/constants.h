/* How intrinsic distances err, as shares of the true length. fit/gaps.c writes this, from 24 rooms. */
#ifndef TRAIN_PLACE_CONSTANTS_H
#define TRAIN_PLACE_CONSTANTS_H

/* The deviation of a gap between neighbours, besides its noise. */
#define GAP_ERROR 0.087

/* Half-way from the most that any gap was too short, or too long, to a slip of one step. */
#define GAP_MOST_SHORTFALL 0.81
#define GAP_MOST_EXCESS 0.77

#endif
