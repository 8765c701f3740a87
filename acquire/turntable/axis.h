/* The settings of a controller's X axis, from GRBL's $$ or Marlin's M503, and what they mean for a sweep. */
#ifndef ACQUIRE_TURNTABLE_AXIS_H
#define ACQUIRE_TURNTABLE_AXIS_H

#include "core/error.h"

/* A number that the controller has not listed is NaN. Units are those of G-code. */
struct motor_axis {
    double steps_per_unit, top_speed_per_s, acceleration_per_s2;
    double hold_ms;                     /* GRBL's $1: how long the motor holds after a move; 255 is for ever */
    double reports_inches, soft_limits; /* GRBL's $13 and $20 */
};

struct motor_axis axis_unknown(void);

/* Takes in one line of the listing. A line of no concern changes nothing. */
void axis_read_setting(struct motor_axis *axis, const char *line);

/* Fails if a setting would spoil a sweep, and names each one with its cure. */
bool axis_check(const struct motor_axis *axis, struct error *err);

/* At most how long a move takes, since the controller caps the speed without saying so. */
double axis_move_s(const struct motor_axis *axis, double travel, double speed_per_s);

#endif
