/* The X axis of a GRBL or Marlin controller on a serial port. Messages do not name the port. */
#ifndef ACQUIRE_TURNTABLE_GCODE_H
#define ACQUIRE_TURNTABLE_GCODE_H

#include "acquire/attendant.h"

#include <stdbool.h>

/* The lines that GRBL and Marlin send: answers to commands, and listings of settings. */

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

/* At most how long a move takes, since the controller caps the speed without saying so. */
double axis_move_s(const struct motor_axis *axis, double travel, double speed_per_s);

/* Start with the first four members set. */
struct gcode {
    const struct attendant *attendant;
    double patience_s; /* an answer may take this much more than twice the time that its motion should */
    double speed_per_s;
    double tolerance; /* half of the longest motor step that will do */

    int port;
    char line[256]; /* the start of a longer one, with '?' for each byte that is not printable ASCII */
    size_t length;
    struct reply reply; /* what the line means */
    const struct dialect *dialect;
    char firmware[48];
    bool started; /* until then refusals pass: Marlin may lack an SD card, and any firmware its listing */
    struct motor_axis axis;
    struct reply origin; /* GRBL may report machine coordinates, which G92 does not shift; nor does it Marlin's count */
    double x;
};

/* Finds out which firmware answers, clears an earlier alarm and makes the present place X = 0. Refuses settings that
 * would spoil a sweep, and a port that another pinna has open. Close it even after a failure. */
bool gcode_open(struct gcode *gcode, const char *port, int baud, struct error *err);

enum gcode_result { GCODE_LINE, GCODE_TIMED_OUT, GCODE_FAILED };

/* Waits for a line that is not empty until clock_now_s() passes deadline_s. Only GCODE_FAILED fills err. */
enum gcode_result gcode_read(struct gcode *gcode, double deadline_s, struct error *err);

/* Succeeds only when the controller reports that it stands at x. Otherwise it is told to stop. */
bool gcode_move(struct gcode *gcode, double x, struct error *err);

/* Whether it still stands there, with no alarm or reset since. */
bool gcode_confirm(struct gcode *gcode, struct error *err);

void gcode_close(struct gcode *gcode);

#endif
