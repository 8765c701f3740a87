/* Drawing one series within a plot's frame. */
#ifndef REPORT_MARKS_H
#define REPORT_MARKS_H

#include "report/plot.h"

enum { FRAME_MOST_WIDTH = 1000, FRAME_MOST_HEIGHT = 340 };

/* Where the data go, in the picture's units. */
struct frame {
    double left, top, width, height;
};

static inline double frame_x(struct frame frame, const struct axis *axis, double value)
{
    return frame.left + frame.width * axis_place(axis, value);
}

static inline double frame_y(struct frame frame, const struct axis *axis, double value)
{
    return frame.top + frame.height * (1 - axis_place(axis, value));
}

static inline uint32_t series_colour(const struct series *series)
{
    return series->colour ? series->colour : COLOUR_BLUE;
}

/* The plot's axes must have their ranges. A value beyond them is drawn at the edge. */
void marks_draw(struct page *page, const struct plot *plot, struct frame frame, const struct series *series);

#endif
