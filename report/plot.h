/* Plots, as SVG within a page. */
#ifndef REPORT_PLOT_H
#define REPORT_PLOT_H

#include "core/matrix.h"
#include "report/page.h"

#include <stdint.h>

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

/* Fills ticks with up to about the wanted number, which is at most 12, and returns how many. */
size_t axis_ticks(const struct axis *axis, size_t wanted, struct tick *ticks);

/* Colours are 0xRRGGBB. These are from Okabe and Ito's set, which readers with any kind of colour blindness can tell
 * apart, and two greys. Each shows on a light page and on a dark one. */
enum {
    COLOUR_BLUE = 0x0072b2,
    COLOUR_RED = 0xd55e00,
    COLOUR_GREEN = 0x009e73,
    COLOUR_ORANGE = 0xe69f00,
    COLOUR_PURPLE = 0xcc79a7,
    COLOUR_GREY = 0x9aa5b1,
    COLOUR_INK = 0x68727e,
};

enum palette {
    PALETTE_RAMP,  /* dark to light, evenly, so that it reads in grey print too */
    PALETTE_WHEEL, /* ends where it starts, for angles */
};

enum mark {
    MARK_DOTS,
    MARK_RINGS, /* to single out some dots */
    MARK_LINE,
    MARK_BARS,     /* from zero, or from the foot of a logarithmic axis */
    MARK_UPRIGHTS, /* dashed lines at each x; y is NaN */
    MARK_BANDS,    /* faint, of full height, from each x of an even index to the next; y is NaN */
};

/* Start with the first three members set. */
struct series {
    enum mark mark;
    uint32_t colour;
    const char *key; /* its entry in the legend, or NULL */
    struct plot_point *points;
    size_t count, room;
    bool lacked_memory;
};

/* A point that is not finite is left out, and breaks a line. The name is borrowed, and shown when the pointer rests on
 * a dot, ring or bar; it may be NULL. A shade colours the point by the plot's shade axis. */
void series_add(struct series *series, double x, double y, const char *name);
void series_add_shaded(struct series *series, double x, double y, double shade, const char *name);

enum { PLOT_MOST_SERIES = 9 };

struct plot {
    const char *title, *caption;
    bool wide;       /* takes the page's whole width, not half */
    bool same_scale; /* a unit is as long on x as on y */
    struct axis x, y;
    struct axis shade; /* drawn as a colour bar if it has a label */
    enum palette palette;
    struct matrix heat; /* may be empty; else fills the plot, all of whose ranges must be set. Rows run along x and
                           columns up y, so that a spectrogram is a row per frame. NaN is left blank. */
    struct series series[PLOT_MOST_SERIES]; /* drawn in this order, up to the first that has no colour */
};

/* Uses the plot up, and frees its points. */
void plot_draw(struct page *page, struct plot *plot);

#endif
