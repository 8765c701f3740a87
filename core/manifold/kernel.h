/* From a graph's distances to its weights, and the random walk on them (the review, "Building a graph"). The kernel's
 * scale comes from the log-sum curve (the NL paper, V-D). */
#ifndef CORE_MANIFOLD_KERNEL_H
#define CORE_MANIFOLD_KERNEL_H

#include "core/manifold/graph.h"
#include "core/matrix.h"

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

struct kernel {
    double scale;       /* the review's 2 sigma^2; 0 takes it from the steepest point of the log-sum curve */
    const float *local; /* a positive scale per node, or NULL */
    double alpha;       /* of the density normalisation; at 1 the map does not depend on how densely it was sampled */
    float *divisors;    /* takes q^alpha for each node; may be NULL if alpha is 0 */
};

/* The one place where distances become weights.
 *
 *     K[i][j] = exp(-d^2 / (scale sqrt(local[i] local[j]))) / (q[i] q[j])^alpha
 *
 * with q the degrees before that division (Zelnik-Manor and Perona, 2004; Coifman and Lafon, 2006). A weight under
 * 1e-26 becomes 0: the edge is cut. */
void kernel_apply(struct graph *graph, struct kernel kernel);

/* The sum of a node's weights. */
double kernel_degree(const struct graph *graph, size_t node);

/* after = P before, with the Markov matrix P = D^-1 K and a row per node. The two must not overlap. */
void markov_step(const struct graph *graph, struct matrix before, struct matrix after);

#endif
