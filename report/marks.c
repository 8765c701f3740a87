#include "report/marks.h"

#include <math.h>

struct pen {
    struct page *page;
    const struct plot *plot;
    const struct series *series;
    double x, y;
};

static double held(double percent)
{
    return fmin(fmax(percent, 0), 100);
}

/* Moves the pen to a point of the series, if that has a place. */
static bool move_to(struct pen *pen, size_t index)
{
    const struct plot *plot = pen->plot;
    const double x = pen->series->x ? pen->series->x[index] : plot->x.low;
    const double y = pen->series->y ? pen->series->y[index] : plot->y.low;
    pen->x = held(percent_across(&plot->x, x));
    pen->y = held(percent_down(&plot->y, y));
    return axis_takes(&plot->x, x) && axis_takes(&plot->y, y);
}

/* Ends an element whose attributes are still open. */
static void finish_mark(const struct pen *pen, size_t index, const char *element)
{
    const struct series *series = pen->series;
    if (series->shade && axis_takes(&pen->plot->shade, series->shade[index]))
        page_markup(pen->page, " fill=\"#%06x\"",
                    colour_from(pen->plot->palette, axis_place(&pen->plot->shade, series->shade[index])));
    if (!series->names) {
        page_markup(pen->page, "/>\n");
        return;
    }
    page_markup(pen->page, "><title>");
    page_text(pen->page, series->names[index]);
    page_markup(pen->page, "</title></%s>\n", element);
}

/* Of unnamed dots that fall on the same spot only the first is drawn, which bounds the size of the page. */
static void draw_circles(struct pen *pen, double radius)
{
    enum { MOST_ACROSS = 4, DOWN = 1 }; /* spots in one per cent */
    const double across = pen->plot->wide ? MOST_ACROSS : 1.5;
    bool taken[100 * MOST_ACROSS + 1][100 * DOWN + 1] = {0};
    for (size_t i = 0; i < pen->series->count; i++) {
        if (!move_to(pen, i))
            continue;
        bool *spot = &taken[(size_t)(pen->x * across)][(size_t)(pen->y * DOWN)];
        if (*spot && !pen->series->names)
            continue;
        *spot = true;
        page_markup(pen->page, "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%g\"", pen->x, pen->y, radius);
        finish_mark(pen, i, "circle");
    }
}

static void draw_bars(struct pen *pen)
{
    const struct axis *y = &pen->plot->y;
    const double foot = held(percent_down(y, y->kind == AXIS_LOG ? y->low : 0));
    const double width = fmin(70 / (double)pen->series->count, pen->plot->wide ? 2.5 : 6);
    for (size_t i = 0; i < pen->series->count; i++)
        if (move_to(pen, i)) {
            page_markup(pen->page, "<rect x=\"%.2f%%\" y=\"%.2f%%\" width=\"%.3f%%\" height=\"%.2f%%\"",
                        pen->x - width / 2, fmin(pen->y, foot), width, fabs(foot - pen->y));
            finish_mark(pen, i, "rect");
        }
}

/* A path cannot take percentages, so it gets a frame of its own that is 100 units each way. */
static void draw_path(struct pen *pen)
{
    const enum mark mark = pen->series->mark;
    page_markup(pen->page, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"><path %s d=\"",
                mark == MARK_LINE ? "stroke-width=\"1.8\" stroke-linejoin=\"round\"" : "stroke-dasharray=\"5 4\"");
    bool joined = false;
    for (size_t i = 0; i < pen->series->count; i++) {
        const bool placed = move_to(pen, i);
        if (placed)
            page_markup(pen->page, "%c%.2f %.2f", joined && mark == MARK_LINE ? 'L' : 'M', pen->x, pen->y);
        if (placed && mark == MARK_UPRIGHTS)
            page_markup(pen->page, "V0");
        if (placed && mark == MARK_LEVELS)
            page_markup(pen->page, "H100");
        joined = placed;
    }
    page_markup(pen->page, "\"/></svg>");
}

void marks_draw(struct page *page, const struct plot *plot, const struct series *series)
{
    struct pen pen = {.page = page, .plot = plot, .series = series};
    const bool filled = series->mark == MARK_DOTS || series->mark == MARK_BARS;
    page_markup(page, "<g class=\"series\" %s=\"#%06x\">\n", filled ? "fill" : "fill=\"none\" stroke",
                series_colour(series));
    if (series->mark == MARK_DOTS)
        draw_circles(&pen, series->count > 400 ? 1.8 : 3.2);
    else if (series->mark == MARK_RINGS)
        draw_circles(&pen, 5.5);
    else if (series->mark == MARK_BARS)
        draw_bars(&pen);
    else
        draw_path(&pen);
    page_markup(page, "</g>\n");
}
