#include "core/model/coverage.h"

#include <math.h>

static const double HOLE_RATIO = 3.5, ALWAYS_HOLE_DEG = 50;

bool coverage_is_hole(double before_deg, double gap_deg, double after_deg, double step_deg)
{
    /* A wide gap beside another is a coarse stretch of the sweep, unless that other is the arc's open side. */
    const double wider_deg = fmax(before_deg, after_deg);
    const double beside_deg = wider_deg > ALWAYS_HOLE_DEG ? fmin(before_deg, after_deg) : wider_deg;
    return gap_deg > fmin(HOLE_RATIO * fmax(beside_deg, step_deg), ALWAYS_HOLE_DEG);
}
