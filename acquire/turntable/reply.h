/* The lines that GRBL and Marlin send: answers to commands, and listings of settings. */
#ifndef ACQUIRE_TURNTABLE_REPLY_H
#define ACQUIRE_TURNTABLE_REPLY_H

#include "core/error.h"

#include <stdbool.h>

enum reply_kind {
    REPLY_CHATTER,  /* of no concern */
    REPLY_OK,       /* the line is queued; it may not have been carried out */
    REPLY_POSITION, /* the answer to ? or M114 */
    REPLY_REFUSAL,
    REPLY_ALARM, /* motion was cut short */
    REPLY_GRBL,  /* the firmware has started, or says who it is */
    REPLY_MARLIN,
    REPLY_BOOTING, /* FluidNC's log, which may run for long before its greeting */
};

struct reply {
    enum reply_kind kind;
    double x;                                             /* of a position; finite */
    enum { REPLY_STILL, REPLY_LOCKED, REPLY_BUSY } state; /* of a position; locked is GRBL's alarm state */
    bool counted;
    double steps; /* Marlin's count, which says where the motor is; its x is only what was asked for */
};

struct reply reply_parse(const char *line);

/* The settings of the X axis, from GRBL's $$ or Marlin's M503. A number that the controller has not listed is NaN.
 * Units are those of G-code. */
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
