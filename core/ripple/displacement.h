/* Whether a source is off the calibrated circle, which makes its azimuth less sure. */
#ifndef CORE_RIPPLE_DISPLACEMENT_H
#define CORE_RIPPLE_DISPLACEMENT_H

#include "core/ripple/observation.h"

/* How far the source is from the place of a class, as an angle along the arc, judged by how the
 * likeness fades with frequency and with the echoes' delay. Noise spares the high bands and the late echoes, or takes
 * all alike, and so reads as no distance. */
double displacement_deg(const struct observation *observation, size_t class_index);

#endif
