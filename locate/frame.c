#include "locate/frame.h"

#include "core/angle.h"
#include "core/text.h"

#include <string.h>

double frame_azimuth_deg(struct frame frame, double label_deg)
{
    if (frame.offset_deg == 0 && !frame.clockwise)
        return label_deg;
    return angle_turn(0, frame.offset_deg + (frame.clockwise ? -label_deg : label_deg));
}

static const char *after_blanks(const char *text)
{
    return text ? text + strspn(text, " \t") : NULL;
}

bool frame_add_ignored(struct frame *frame, const char *text, struct error *err)
{
    double from_deg, to_deg;
    const char *colon = after_blanks(text_read_number(after_blanks(text), &from_deg));
    if (!colon || *colon != ':' || !text_to_number(after_blanks(colon + 1), &to_deg) || fabs(from_deg) > 720 ||
        fabs(to_deg) > 720)
        return error_set(err, "'%s' is not a sector; give two angles in degrees, such as 170:200", text);
    const double width_deg = angle_from(0, to_deg - from_deg);
    if (width_deg == 0)
        return error_set(err, "the sector '%s' ends where it starts, so it holds either nothing or everything", text);
    if (frame->ignored_count == FRAME_MOST_SECTORS)
        return error_set(err, "at most %d sectors can be ignored", FRAME_MOST_SECTORS);
    frame->ignored[frame->ignored_count++] = (struct sector){from_deg, width_deg};
    return true;
}

bool frame_ignores(const struct frame *frame, double label_deg)
{
    for (const struct sector *sector = frame->ignored; sector < frame->ignored + frame->ignored_count; sector++)
        if (angle_from(0, frame_azimuth_deg(*frame, label_deg) - sector->from_deg) <= sector->width_deg)
            return true;
    return false;
}
