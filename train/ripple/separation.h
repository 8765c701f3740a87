/* The intrinsic distance between clouds (the review, eq. 5), from their ripple.
 *
 * A band stays alike while the loudspeaker moves less than about half its wavelength. So the bands in which two clouds
 * still agree tell how far apart they are: the high ones to centimetres, the low ones to a metre. */
#ifndef TRAIN_RIPPLE_SEPARATION_H
#define TRAIN_RIPPLE_SEPARATION_H

#include "train/ripple/clouds.h"

bool separations_measure(struct pool *pool, const struct clouds *clouds, struct separations *separations,
                         struct error *err);

#endif
