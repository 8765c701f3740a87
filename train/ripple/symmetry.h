/* Whether the microphone stands on a line about which the room is symmetric. Places on its two sides sound the same.
 *
 * Where the sweep crosses the line, its takes are matched by their mirror images. Where it only ends on the line, the
 * sign is that the ripple has no slope there: in the low bands, the last clouds differ far less than other neighbours.
 */
#ifndef TRAIN_RIPPLE_SYMMETRY_H
#define TRAIN_RIPPLE_SYMMETRY_H

#include "train/ripple/trials.h"

/* The azimuth of one end of that line; NaN if there is none. */
double symmetry_axis_deg(const struct ripple_field *field, const struct trials *trials);

#endif
