#include "acquire/turntable/serial.h"

#include "core/clock.h"

#include <asm/termbits.h> /* termios2, for any baud rate: Marlin's usual 250000 has no constant */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WAIT_MS = 50 };

bool serial_open(struct serial *serial, const char *path, int baud, const struct attendant *attendant,
                 struct error *err)
{
    const int descriptor = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    *serial = (struct serial){.descriptor = descriptor, .attendant = attendant};
    if (descriptor < 0)
        return errno == EACCES ? error_set(err, "not permitted; join the group 'dialout'")
                               : error_set(err, "cannot be opened (%s); look in /dev/serial/by-id", strerror(errno));
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return error_set(err, "in use by another program");
    const struct termios2 raw = {.c_cflag = CS8 | CREAD | CLOCAL | HUPCL | BOTHER,
                                 .c_cc[VMIN] = 1,
                                 .c_ispeed = (speed_t)baud,
                                 .c_ospeed = (speed_t)baud};
    return (ioctl(descriptor, TCSETS2, &raw) == 0 && ioctl(descriptor, TCFLSH, TCIOFLUSH) == 0) ||
           error_set_errno(err, "not a serial port of %d baud", baud);
}

/* One short line is under way at a time, so a full queue means a dead port. */
bool serial_write(struct serial *serial, const char *text, struct error *err)
{
    while (*text) {
        const ssize_t written = write(serial->descriptor, text, strlen(text));
        if (written < 0 && errno != EINTR)
            return error_set_errno(err, "unplugged or broken");
        text += written > 0 ? written : 0;
    }
    return true;
}

/* Whether the byte completes a line. */
static bool take_byte(struct serial *serial, char byte)
{
    if (byte == '\n' || byte == '\r') {
        const bool complete = serial->length > 0;
        serial->line[serial->length] = '\0';
        serial->length = 0;
        return complete;
    }
    if (serial->length < sizeof serial->line - 1)
        serial->line[serial->length++] = (char)(byte >= ' ' && byte <= '~' ? byte : '?');
    return false;
}

enum serial_result serial_read(struct serial *serial, double deadline_s, struct error *err)
{
    /* What came in time is still read if we are late ourselves, but a port that never stops talking is not. */
    for (size_t late_bytes = 0; attendant_lets_go_on(serial->attendant, err);) {
        const bool late = clock_now_s() > deadline_s;
        char byte;
        const ssize_t got = read(serial->descriptor, &byte, 1);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
            error_set(err, "unplugged or broken");
            break;
        }
        if (got == 1 && take_byte(serial, byte))
            return SERIAL_LINE;
        if (late && (got < 0 || ++late_bytes > sizeof serial->line))
            return SERIAL_TIMED_OUT;
        if (got < 0)
            poll(&(struct pollfd){.fd = serial->descriptor, .events = POLLIN}, 1, WAIT_MS);
    }
    return SERIAL_FAILED;
}

void serial_close(struct serial *serial)
{
    if (serial->descriptor >= 0)
        close(serial->descriptor);
    serial->descriptor = -1;
}
