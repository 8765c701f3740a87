/* The X axis of a GRBL or Marlin controller on a serial port. Messages do not name the port. */
#ifndef ACQUIRE_TURNTABLE_GCODE_H
#define ACQUIRE_TURNTABLE_GCODE_H

#include "acquire/attendant.h"
#include "acquire/turntable/reply.h"

/* Lines over a serial port. This uses termios, as libserialport refuses the pseudo-terminals that bridges to a
 * networked controller and the tests' stand-in present. */
struct serial {
    int descriptor; /* -1 if closed */
    const struct attendant *attendant;
    char line[256]; /* the start of a longer one, with '?' for each byte that is not printable ASCII */
    size_t length;
};

enum serial_result { SERIAL_LINE, SERIAL_TIMED_OUT, SERIAL_FAILED };

/* Waits for a line that is not empty until clock_now_s() passes deadline_s. Only SERIAL_FAILED fills err. */
enum serial_result serial_read(struct serial *serial, double deadline_s, struct error *err);

void serial_close(struct serial *serial);

struct gcode;

struct gcode_move {
    double x, speed_per_s;
    double tolerance; /* half of the longest motor step that will do */
};

/* Finds out which firmware answers, clears an earlier alarm and makes the present place X = 0. Refuses settings
 * that would spoil a sweep. An answer may take patience_s beyond twice the time that its motion should. */
struct gcode *gcode_open(const char *port, int baud, double patience_s, const struct attendant *attendant,
                         struct error *err);

const char *gcode_firmware(const struct gcode *gcode);
const struct motor_axis *gcode_axis(const struct gcode *gcode);

/* Succeeds only when the controller reports that it stands at x. Otherwise it is told to stop. */
bool gcode_move(struct gcode *gcode, const struct gcode_move *move, struct error *err);

/* Whether it still stands there, with no alarm or reset since. */
bool gcode_confirm(struct gcode *gcode, struct error *err);

void gcode_close(struct gcode *gcode);

#endif
