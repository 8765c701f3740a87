/* Places the clouds of a walk: speech from anywhere round a device, of which only a few pivots have a label.
 *
 * The pivots give a first geometry, which places the other clouds. These lie on a ring, and an error in the pivots
 * would make an ellipse of it. So the geometry is fitted to the clouds and the clouds to the geometry, in turn. */
#ifndef TRAIN_ARRAY_WALK_H
#define TRAIN_ARRAY_WALK_H

#include "train/array/geometry.h"

struct walk_fit {
    struct sighting *sightings; /* for each cloud. Its z is 0, and one that could not be placed has no weight */
    double sigma_deg;           /* of the error that neighbouring clouds share */
    double front_deg; /* NaN unless the capsules lie on a line; then all sightings have been put on this side of it */
};

/* The clouds have been timed. label_deg is NaN for each that is no pivot, and given is as for round_body_assume. Fails,
 * with what to do, unless the result can be trusted. A walk that is only too thin has its sightings all the same. */
bool walk_fit(struct pool *pool, const struct array_clouds *clouds, const double *label_deg, struct geometry given,
              struct walk_fit *walk, struct error *err);

#endif
