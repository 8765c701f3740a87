/* Which onsets are transients. They repeat, and so lie together in the graph of onsets, where each one's evidence
 * is shared with its neighbours. The leading eigenvectors carry the result (the NL paper, V-C). */
#ifndef CORE_SUPPRESS_DETECT_INDICATOR_H
#define CORE_SUPPRESS_DETECT_INDICATOR_H

#include "core/suppress/estimate/examples.h"

struct indicator {
    float *log_odds;         /* per onset */
    struct matrix embedding; /* the two diffusion coordinates that bear most on those; 0 without a graph */
};

/* examples may be NULL. Without use_graph, each onset is judged by itself. The pool owns the results. */
bool indicator_find(struct pool *pool, const struct survey *survey, struct examples *examples, bool use_graph,
                    struct indicator *indicator, struct error *err);

/* The indicator's values under the barrier at 0, and over it. Start from {0}. */
struct wells {
    struct well {
        double count, sum, sum_of_squares;
    } speech, transient;
};

void wells_add(struct wells *wells, float log_odds);

/* The share of a Gaussian well that lies beyond the barrier: for the transients' well the probability of a miss
 * (the NL paper, eq. 37), for the other that of a false alarm (eq. 38). NaN if it has fewer than two values. */
double well_spill(struct well well);

#endif
