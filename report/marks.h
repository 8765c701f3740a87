/* Drawing one series within a plot's frame. */
#ifndef REPORT_MARKS_H
#define REPORT_MARKS_H

#include "report/plot.h"

/* Places are percentages of the frame, from its top left corner. So a plot fits any width, and its text and dots keep
 * their size. */
static inline double percent_across(const struct axis *axis, double value)
{
    return 100 * axis_place(axis, value);
}

static inline double percent_down(const struct axis *axis, double value)
{
    return 100 - percent_across(axis, value);
}

static inline uint32_t series_colour(const struct series *series)
{
    return series->colour ? series->colour : COLOUR_BLUE;
}

/* The plot's axes must have their ranges. A value beyond them is drawn at the edge. */
void marks_draw(struct page *page, const struct plot *plot, const struct series *series);

#endif
