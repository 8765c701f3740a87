/* A plot's axis: its range, the place of a value on it, and round numbers to mark. */
#ifndef REPORT_AXIS_H
#define REPORT_AXIS_H

#include <stdbool.h>
#include <stddef.h>

enum axis_kind {
    AXIS_LINEAR,
    AXIS_LOG,     /* values that are not positive are left out */
    AXIS_COUNT,   /* only whole numbers are marked */
    AXIS_DEGREES, /* marks at divisors of 360, with a degree sign */
};

struct axis {
    const char *label;
    enum axis_kind kind;
    double low, high; /* if equal, the plot fits them to its data */
    bool wraps;       /* then degrees are marked as the same direction within the turn that starts at: */
    double wrap_from_deg;
};

enum { AXIS_MOST_TICKS = 32 };

struct tick {
    double value;
    char text[24];
};

/* Whether the value has a place on this kind of axis. */
bool axis_takes(const struct axis *axis, double value);

/* Sets the range to lowest..highest and that share of it more at each end. If highest < lowest, there were no data. */
void axis_fit(struct axis *axis, double lowest, double highest, double margin);

/* 0 at the low end, 1 at the high end. */
double axis_place(const struct axis *axis, double value);

/* Fills ticks with up to about the wanted number, which is at most 12, and returns how many. */
size_t axis_ticks(const struct axis *axis, size_t wanted, struct tick *ticks);

#endif
