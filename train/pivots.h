/* Pivot calibration: an azimuth for every cloud, through the pivots and spaced by intrinsic distance. */
#ifndef TRAIN_PIVOTS_H
#define TRAIN_PIVOTS_H

#include "train/chains.h"
#include "train/sites.h"

/* A pivot that the map contradicts becomes a suspect, and is moved if its neighbours agree on where it belongs. A cloud
 * that cannot be placed for certain becomes a suspect and gets no site. Reorders the chains. */
bool pivots_calibrate(struct pool *pool, const struct corpus *corpus, const struct clouds *clouds,
                      const struct separations *separations, struct chains *chains, struct suspects *suspects,
                      struct sites *sites, struct error *err);

#endif
