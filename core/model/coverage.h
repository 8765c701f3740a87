/* Which directions a calibration covers, and where it is weak. */
#ifndef CORE_MODEL_COVERAGE_H
#define CORE_MODEL_COVERAGE_H

#include "core/model/calibration.h"

/* Whether a gap between two clouds is so much wider than those beside it, and than the usual step, that nothing is
 * known there. */
bool coverage_is_hole(double before_deg, double gap_deg, double after_deg, double step_deg);

#endif
