/* The order of a sweep's takes. */
#ifndef ACQUIRE_SWEEP_PLAN_H
#define ACQUIRE_SWEEP_PLAN_H

#include "core/error.h"

#include <stddef.h>

struct plan {
    double first_deg, step_deg;
    size_t angles, passes;
};

struct stop {
    double azimuth_deg;
    int pass; /* from 1 */
};

/* angles is FIRST:LAST:STEP, with LAST included unless it is FIRST again after a whole turn. */
bool plan_parse(const char *angles, size_t passes, struct plan *plan, struct error *err);

/* One angle as a person types it, from -360 to 360. */
bool plan_parse_angle(const char *text, double *angle_deg);

size_t plan_stops(const struct plan *plan);

/* Passes go there and back, so that the cable never winds up, and backlash shows in each cloud instead of biasing it.
 */
struct stop plan_stop(const struct plan *plan, size_t index);

#endif
