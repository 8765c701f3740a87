/* Angles in degrees. */
#ifndef CORE_ANGLE_H
#define CORE_ANGLE_H

#include <math.h>

#define RAD_PER_DEG (M_PI / 180)

/* The same direction in [first_deg, first_deg + 360). NaN stays NaN. */
static inline double angle_from(double first_deg, double angle_deg)
{
    const double past_deg = angle_deg - first_deg - 360 * floor((angle_deg - first_deg) / 360);
    return first_deg + (past_deg < 0 || past_deg >= 360 ? 0 : past_deg);
}

/* The shorter turn from one direction to another, in (-180, 180]. */
static inline double angle_turn(double from_deg, double to_deg)
{
    return 0 - angle_from(-180, from_deg - to_deg);
}

#endif
