/* The graph of a set of events, and its clusters: the kinds of event. */
#ifndef CORE_SUPPRESS_DETECT_KINDS_H
#define CORE_SUPPRESS_DETECT_KINDS_H

#include "core/manifold/diffusion.h"

enum { MOST_KINDS = 6, MAP_DIMENSIONS = 12, KIND_NEIGHBOURS = 6 };

struct event_graph {
    struct neighbours nearest;
    struct graph graph;
    struct diffusion_map map;
};

/* Joins each of one or more points to its nearest neighbours, with scales from their own distances and from the
 * log-sum curve (the NL paper, V-D). The pool owns the results, here and below. */
bool event_graph_build(struct pool *pool, struct matrix points, size_t neighbours, struct event_graph *events,
                       struct error *err);

struct kinds {
    size_t count;
    size_t *of_event; /* numbered in the order of their first events */
    size_t steps;     /* of the walk: enough to mix within a kind, too few to leave it (the NL paper, eq. 35) */
    struct matrix coordinates; /* diffusion coordinates after those steps */
};

/* There are several kinds if the walk takes much longer to leave one than to mix within it. */
bool kinds_find(struct pool *pool, const struct event_graph *events, struct kinds *kinds, struct error *err);

/* The non-local filter (the review, eqs. 10 to 12) on a signal with a row per event, for the kinds' number of steps. */
bool kinds_average(const struct kinds *kinds, struct matrix signal, struct error *err);

#endif
