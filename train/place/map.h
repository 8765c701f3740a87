/* The diffusion map that the model keeps (the review, eqs. 1 to 3). It is made from the recordings alone, and the
 * pivots only name its places. Labels join two clouds only where sound does not, and each such link is counted. */
#ifndef TRAIN_PLACE_MAP_H
#define TRAIN_PLACE_MAP_H

#include "core/model/calibration.h"
#include "train/place/order.h"
#include "train/place/sites.h"

struct map {
    struct matrix coordinates; /* sites x MAP_COORDINATES */
    double eigenvalues[MAP_COORDINATES];
    struct scale_curve scale_curve;
    size_t labelled_links;
};

/* Of clouds along a circle. site_of gives the site of each cloud in the chains, or NO_SITE. There may be no chains. */
bool map_from_chains(struct pool *pool, const struct chains *chains, const size_t *site_of, const struct sites *sites,
                     struct map *map, struct error *err);

/* Of a graph with a node for each cloud, whose kernel has been applied. */
bool map_from_graph(struct pool *pool, const struct graph *graph, const struct sites *sites, struct map *map,
                    struct error *err);

#endif
