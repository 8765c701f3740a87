/* The kernel's scale, from the log-sum curve (the NL paper, V-D). */
#ifndef CORE_MANIFOLD_SCALE_H
#define CORE_MANIFOLD_SCALE_H

#include "core/manifold/graph.h"

enum { SCALE_CURVE_POINTS = 64 };

/* The sum of all weights rises from the number of nodes to the number of edges as the scale grows. Between the two it
 * goes as scale^(dimension / 2) (eq. 40), and the scale is taken where it is steepest. */
struct scale_curve {
    float log_scale[SCALE_CURVE_POINTS], log_sum[SCALE_CURVE_POINTS]; /* natural logarithms */
    double scale;                                                     /* for kernel_apply; always positive */
    double dimension;                                                 /* twice the slope there */
};

/* local is what kernel_apply will be given. */
void scale_choose(const struct graph *graph, const float *local, struct scale_curve *curve);

/* A scale for each row: the squared distance to its rank-th neighbour, counted from 1, or to its last. A row that has
 * so many copies that this is 0 gets the least scale of the others. */
void scale_local(const struct neighbours *neighbours, size_t rank, float *local);

#endif
