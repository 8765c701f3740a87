/* The graph of a set of events, and its clusters: the kinds of event. */
#ifndef CORE_SUPPRESS_DETECT_KINDS_H
#define CORE_SUPPRESS_DETECT_KINDS_H

#include "core/manifold/diffusion.h"

enum { MOST_KINDS = 6, MAP_DIMENSIONS = 12 };

struct kinds {
    struct diffusion_map map;
    size_t count;
    size_t *of_event; /* numbered in the order of their first events */
    size_t steps;     /* of the walk: enough to mix within a kind, too few to leave it (the NL paper, eq. 35) */
    struct matrix coordinates; /* diffusion coordinates after those steps */
};

/* Joins each of one or more patterns to its nearest neighbours, with scales from their own distances and from the
 * log-sum curve (the NL paper, V-D). There are several kinds if the walk takes much longer to leave one than to mix
 * within it. The pool owns the results. */
bool kinds_find(struct pool *pool, struct matrix patterns, struct kinds *kinds, struct error *err);

/* The non-local filter (the review, eqs. 10 to 12) on a signal with a row per event, for the kinds' number of steps. */
bool kinds_average(const struct kinds *kinds, struct matrix signal, struct error *err);

/* The graph filter (the review, eq. 13) on such a signal: keeps what the map's eigenvectors can carry. */
bool kinds_project(const struct kinds *kinds, struct matrix signal, struct error *err);

#endif
