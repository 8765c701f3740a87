/* Plots, as SVG within a page. */
#ifndef REPORT_PLOT_H
#define REPORT_PLOT_H

#include "core/matrix.h"
#include "report/axis.h"
#include "report/colour.h"
#include "report/page.h"

enum mark {
    MARK_DOTS,
    MARK_RINGS, /* to single out some dots */
    MARK_LINE,
    MARK_BARS,     /* from zero, or from the foot of a logarithmic axis */
    MARK_UPRIGHTS, /* dashed lines at each x; needs no y */
    MARK_LEVELS,   /* dashed lines at each y; needs no x */
};

/* A point that is not finite is left out, and breaks a line. */
struct series {
    enum mark mark;
    uint32_t colour; /* 0 for blue */
    size_t count;
    const float *x, *y;
    const float *shade;       /* may be NULL; else colours each dot or bar by the plot's shade axis */
    const char *const *names; /* may be NULL; else shown when the pointer rests on a dot, ring or bar */
    const char *key;          /* may be NULL; else its entry in the legend */
};

struct plot {
    const char *title, *caption;
    bool wide;       /* takes the page's whole width, not half */
    bool same_scale; /* a unit is as long on x as on y */
    struct axis x, y;
    struct axis shade; /* drawn as a colour bar if it has a label */
    enum palette palette;
    struct matrix heat; /* may be empty; else fills the plot, whose x and y ranges must be set. Rows run along x and
                           columns up y, so that a spectrogram is a row per frame. NaN is left blank. */
    const struct series *series; /* drawn in this order */
    size_t series_count;
};

void plot_draw(struct page *page, const struct plot *plot);

#endif
