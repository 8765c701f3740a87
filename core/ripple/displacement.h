/* Whether a source is off the calibrated circle, which makes its azimuth less sure. */
#ifndef CORE_RIPPLE_DISPLACEMENT_H
#define CORE_RIPPLE_DISPLACEMENT_H

#include "core/ripple/likelihood.h"

/* How far the source is from the place of one of the table's classes, as an angle along the arc, judged by how the
 * likeness fades with frequency and with the echoes' delay. Noise spares the high bands and the late echoes, or takes
 * all alike, and so reads as no distance. */
double displacement_deg(const struct ripple_model *model, const struct hearing *hearing, const float *scaled,
                        struct class_table table, size_t column);

#endif
