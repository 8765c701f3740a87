/* Bytes from a controller, through the line reader and the parser. */
#include "acquire/turntable/gcode.h"
#include "core/text.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const sig_atomic_t never;
    struct serial serial = {.descriptor = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC),
                            .attendant = &(struct attendant){.stop = &never}};
    struct error err;
    struct motor_axis axis = axis_unknown();
    while (serial_read(&serial, INFINITY, &err) == SERIAL_LINE) {
        const struct reply reply = reply_parse(serial.line);
        axis_read_setting(&axis, serial.line);
        assert(!(axis_move_s(&axis, 1, 1) < 1));
        assert(*serial.line && text_is_printable(serial.line) && isfinite(reply.x));
        assert(reply.kind != REPLY_OK || strncasecmp(serial.line, "ok", 2) == 0);
    }
    serial_close(&serial);
    return 0;
}
