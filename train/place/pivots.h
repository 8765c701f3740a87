/* Pivot calibration: an azimuth for every cloud of a circle, through the pivots and spaced by intrinsic distance. */
#ifndef TRAIN_PLACE_PIVOTS_H
#define TRAIN_PLACE_PIVOTS_H

#include "train/corpus.h"
#include "train/place/chains.h"
#include "train/place/sites.h"

/* Clouds at one distance and elevation. */
struct circle_of_clouds {
    const struct corpus_cloud *clouds;
    struct separations separations;
    double *label_deg; /* NaN unless the cloud is a pivot whose label is believed */
};

/* Fills the azimuth and sigma of a site for each cloud; the azimuth is NaN if the cloud cannot be placed for certain.
 * A label that the sound contradicts becomes NaN. heard gets the chains that the sound alone gives. */
bool pivots_calibrate(struct pool *pool, const struct circle_of_clouds *circle, struct chains *heard,
                      struct site *sites, struct error *err);

#endif
