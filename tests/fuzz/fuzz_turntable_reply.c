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
    struct gcode gcode = {&(struct attendant){.stop = &never},
                          .port = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC)};
    struct error err;
    while (gcode_read(&gcode, INFINITY, &err) == GCODE_LINE) {
        assert(!(axis_move_s(&gcode.axis, 1, 1) < 1));
        assert(*gcode.line && text_is_printable(gcode.line) && isfinite(gcode.reply.x));
        assert(gcode.reply.kind != REPLY_OK || strncasecmp(gcode.line, "ok", 2) == 0);
    }
    gcode_close(&gcode);
    return 0;
}
