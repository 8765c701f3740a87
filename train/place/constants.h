/* How intrinsic distances err, as shares of the true length. Written by fit/gaps.c, from 24 simulated rooms. */
#ifndef TRAIN_PLACE_CONSTANTS_H
#define TRAIN_PLACE_CONSTANTS_H

/* The deviation of a gap between neighbours, besides its noise. */
#define GAP_ERROR 0.086

/* The deviation of 5 gaps in a row. */
#define STRETCH_ERROR 0.042

/* A little more than any gap was too short, and too long. */
#define GAP_MOST_SHORTFALL 0.70
#define GAP_MOST_EXCESS 0.56

#endif
