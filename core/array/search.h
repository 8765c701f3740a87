/* The direction that best explains a snapshot. Only array_search_create allocates.
 *
 * Sound from everywhere leaves a bin's whitened pattern x uniform on the sphere. A source with the whitened response a
 * makes it an angular Gaussian (Tyler 1987), whose density over the uniform one depends only on the likeness |a' x|^2:
 *
 *     odds = (1 - c) / (1 - c likeness)^channels,     where c is the steering's clarity.
 *
 * Half of the bins are taken to be the source's, so the evidence is the sum of weight ln((1 + odds) / 2). */
#ifndef CORE_ARRAY_SEARCH_H
#define CORE_ARRAY_SEARCH_H

#include "core/array/snapshots.h"

enum { SEARCH_MOST_POINTS = 1050 };

/* A coarse grid of directions with their responses, from which the search sets out. */
struct array_search {
    const struct steering *steering;
    size_t starts; /* of the climbs for one snapshot, at the most */
    size_t count;
    float s[SEARCH_MOST_POINTS][3];
    cpack *responses; /* packs x points x channels */
};

struct array_match {
    float s[3];               /* where the evidence peaks. In a direction that the array cannot hear, it is arbitrary */
    double information[3][3]; /* minus the evidence's curvature there */
    double evidence;
    double weight;           /* of the whole snapshot */
    double explained;        /* the part of that weight which is the source's */
    double pull;             /* information over this is the squared change of the response along each axis */
    double likeness;         /* its weighted mean */
    pack own[ARRAY_PACKS];   /* the source's share of each bin */
    double contrast, margin; /* of the best score on the grid: over the mean, and over the best that is far from it */
};

/* Borrows the steering. The pool owns the responses. */
bool array_search_create(struct pool *pool, const struct steering *steering, struct array_search *search,
                         struct error *err);

/* After a change to the steering. */
void array_search_renew(struct array_search *search);

/* Climbs from a direction to the peak, by Newton's method. It gives no contrast or margin. */
struct array_match array_search_climb(const struct steering *steering, const struct snapshot *snapshot,
                                      const float start[3]);

/* The highest peak, from the best points of the grid. */
struct array_match array_search_find(const struct array_search *search, const struct snapshot *snapshot);

#endif
