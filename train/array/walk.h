/* Places the clouds of a walk: speech from anywhere round a device, of which only a few pivots have a label.
 *
 * The pivots give a first geometry, which places the other clouds. These lie on a ring, and an error in the pivots
 * would make an ellipse of it. So the geometry is fitted to the clouds and the clouds to the geometry, in turn. */
#ifndef TRAIN_ARRAY_WALK_H
#define TRAIN_ARRAY_WALK_H

#include "core/manifold/graph.h"
#include "train/array/geometry.h"

struct walk_fit {
    const struct array_clouds *clouds; /* which have been timed */
    const double *label_deg;           /* for each cloud; NaN unless it is a pivot */
    const struct geometry *known; /* NULL, or where the capsules are, turned or mirrored in any way. It is made NULL if
                                     the pivots do not bear it out */

    struct sighting *sightings; /* for each cloud. One that could not be placed has no weight */
    double sigma_deg;           /* of the error that neighbouring clouds share */
    double front_deg; /* NaN unless the capsules lie on a line; then all sightings have been put on this side of it */
};

/* Fills the last three members. Fails, with what to do, unless they can be trusted. A walk that is only too thin has
 * its sightings all the same. */
bool walk_fit(struct pool *pool, struct walk_fit *walk, struct error *err);

/* The graph of the clouds' leads, under the metric in which they lie on a ring, with its kernel applied. */
bool walk_graph(struct pool *pool, const struct walk_fit *walk, struct graph *graph, struct error *err);

#endif
