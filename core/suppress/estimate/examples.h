/* What is learnt from a recording of transients alone (the review, eqs. 6 to 9 and 13). */
#ifndef CORE_SUPPRESS_ESTIMATE_EXAMPLES_H
#define CORE_SUPPRESS_ESTIMATE_EXAMPLES_H

#include "core/manifold/cloud.h"
#include "core/suppress/detect/kinds.h"
#include "core/suppress/detect/survey.h"
#include "core/suppress/estimate/atoms.h"

/* Use an object from one thread at a time. */
struct examples {
    struct survey survey; /* its onsets are the events */
    struct atoms atoms;
    struct matrix attacks;
    struct event_graph events;
    struct kinds kinds;
    struct cloud models[MOST_KINDS];
    struct matrix dictionary; /* of the graph filter */
    float *log_affinity;      /* scratch */
    struct pool pool;
};

/* The sound must be at the rate of what is to be cleaned. Fails if it holds no transient. */
struct examples *examples_learn(struct sound sound, struct error *err);
void examples_destroy(struct examples *examples);

struct likeness {
    float log_misfit; /* of the squared distance from the attack to what the examples make of it */
    size_t kind;
};

/* Extends the examples' map to an onset and filters its attack there. Does not allocate. */
struct likeness examples_compare(struct examples *examples, const struct onset *onset);

#endif
