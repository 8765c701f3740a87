/* Lines over a serial port. This uses termios, as libserialport refuses the pseudo-terminals that bridges to a
 * networked controller and the tests' stand-in present. */
#ifndef ACQUIRE_TURNTABLE_SERIAL_H
#define ACQUIRE_TURNTABLE_SERIAL_H

#include "acquire/attendant.h"

struct serial {
    int descriptor; /* -1 if closed */
    const struct attendant *attendant;
    char line[256]; /* the start of a longer one, with '?' for each byte that is not printable ASCII */
    size_t length;
};

/* 8 bits, no parity, no flow control. Refuses a port that another pinna has open. Close it even after a failure. */
bool serial_open(struct serial *serial, const char *path, int baud, const struct attendant *attendant,
                 struct error *err);

bool serial_write(struct serial *serial, const char *text, struct error *err);

enum serial_result { SERIAL_LINE, SERIAL_TIMED_OUT, SERIAL_FAILED };

/* Waits for a line that is not empty until clock_now_s() passes deadline_s. Only SERIAL_FAILED fills err. */
enum serial_result serial_read(struct serial *serial, double deadline_s, struct error *err);

void serial_close(struct serial *serial);

#endif
