/* Pivot calibration: an azimuth for every cloud, through the pivots and spaced by intrinsic distance. */
#ifndef TRAIN_PLACE_PIVOTS_H
#define TRAIN_PLACE_PIVOTS_H

#include "train/place/chains.h"
#include "train/place/sites.h"

/* A pivot that the map contradicts becomes a suspect, and is moved if its neighbours agree on where it belongs. A cloud
 * that cannot be placed for certain becomes a suspect and gets no site. Reorders the chains. */
bool pivots_calibrate(struct pool *pool, const struct corpus *corpus, const struct clouds *clouds,
                      const struct separations *separations, struct chains *chains, struct suspects *suspects,
                      struct sites *sites, struct error *err);

#endif
