#include "acquire/turntable/axis.h"

#include "core/memory.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

enum { HOLD_FOR_EVER_MS = 255 };

struct motor_axis axis_unknown(void)
{
    return (struct motor_axis){NAN, NAN, NAN, NAN, NAN, NAN};
}

void axis_read_setting(struct motor_axis *axis, const char *line)
{
    const struct {
        const char *name;
        double *value, scale;
    } settings[] = {
        {"$1=", &axis->hold_ms, 1},
        {"$13=", &axis->reports_inches, 1},
        {"$20=", &axis->soft_limits, 1},
        {"$100=", &axis->steps_per_unit, 1},
        {"$110=", &axis->top_speed_per_s, 1 / 60.},
        {"$120=", &axis->acceleration_per_s2, 1},
        {"M92 X", &axis->steps_per_unit, 1},
        {"M203 X", &axis->top_speed_per_s, 1},
        {"M201 X", &axis->acceleration_per_s2, 1},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *name = strstr(line, settings[i].name);
        double value;
        if (name && text_read_number(name + strlen(settings[i].name), &value) && value >= 0)
            *settings[i].value = value * settings[i].scale;
    }
}

bool axis_check(const struct motor_axis *axis, struct error *err)
{
    const bool lets_go = axis->hold_ms<HOLD_FOR_EVER_MS, limited = axis->soft_limits> 0;
    return !(lets_go || limited) ||
           error_set(err, "%s%sMake the change once, in a G-code sender or a serial terminal",
                     lets_go ? "it frees the motor during each take, so the arm may slip; set $1=255. " : "",
                     limited ? "its soft limits raise an alarm at the first move past zero; set $20=0. " : "");
}

double axis_move_s(const struct motor_axis *axis, double travel, double speed_per_s)
{
    const double speed = axis->top_speed_per_s > 0 ? fmin(speed_per_s, axis->top_speed_per_s) : speed_per_s;
    const double acceleration = axis->acceleration_per_s2;
    return travel / speed + (acceleration > 0 ? fmin(speed / acceleration, 2 * sqrt(travel / acceleration)) : 0);
}
