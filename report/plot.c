#include "report/plot.h"

#include "core/angle.h"

#include <math.h>
#include <png.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct plot_point {
    float x, y, shade;
    const char *name;
};

void series_add_shaded(struct series *series, double x, double y, double shade, const char *name)
{
    if (series->count == series->room) {
        struct plot_point *points = reallocarray(series->points, 2 * series->room + 1, sizeof *points);
        series->lacked_memory |= !points;
        if (!points)
            return;
        series->points = points;
        series->room = 2 * series->room + 1;
    }
    series->points[series->count++] = (struct plot_point){(float)x, (float)y, (float)shade, name};
}

void series_add(struct series *series, double x, double y, const char *name)
{
    series_add_shaded(series, x, y, NAN, name);
}

/* A plot's axis: its range, the place of a value on it, and round numbers to mark. */

static double straighten(const struct axis *axis, double value)
{
    return axis->kind == AXIS_LOG ? log10(value) : value;
}

static double bend(const struct axis *axis, double straight)
{
    return axis->kind == AXIS_LOG ? pow(10, straight) : straight;
}

/* Whether the value has a place on this kind of axis. */
static bool axis_takes(const struct axis *axis, double value)
{
    return isfinite(straighten(axis, value));
}

/* Sets the range to lowest..highest and that share of it more at each end. If highest < lowest, there were no data. */
static void axis_fit(struct axis *axis, double lowest, double highest, double margin)
{
    const double low = highest < lowest ? 0 : straighten(axis, lowest);
    const double high = highest < lowest ? 1 : straighten(axis, highest);
    const double more = high > low ? margin * (high - low) : fmax(fabs(low) / 10, 0.5);
    axis->low = bend(axis, low - more);
    axis->high = bend(axis, high + more);
}

/* 0 at the low end, 1 at the high end. */
static double axis_place(const struct axis *axis, double value)
{
    const double low = straighten(axis, axis->low);
    return (straighten(axis, value) - low) / (straighten(axis, axis->high) - low);
}

static double round_step(enum axis_kind kind, double least)
{
    static const double turns_deg[] = {10, 15, 30, 45, 90, 180, 360};
    for (size_t i = 0; kind == AXIS_DEGREES && least > 5 && i < COUNT_OF(turns_deg); i++)
        if (turns_deg[i] >= least)
            return turns_deg[i];
    if (kind == AXIS_COUNT || kind == AXIS_LOG)
        least = fmax(least, 1);
    const double decade = pow(10, floor(log10(least))), share = least / decade;
    return decade * (share <= 1 ? 1 : share <= 2 ? 2 : share <= 5 ? 5 : 10);
}

static struct tick tick_at(const struct axis *axis, double value)
{
    struct tick tick = {.value = value + 0.0};         /* no negative zero */
    const double turn_end = axis->wrap_from_deg + 360; /* which a whole turn's last mark keeps */
    const bool wrapped = axis->wraps && !(value == turn_end && value >= axis->high);
    const int digits = axis->kind == AXIS_LOG ? 4 : 8;
    snprintf(tick.text, sizeof tick.text, "%.*g%s", digits,
             wrapped ? angle_from(axis->wrap_from_deg, value) + 0.0 : tick.value,
             axis->kind == AXIS_DEGREES ? "°" : "");
    return tick;
}

/* A logarithmic axis of few decades is marked at 1, 2 and 5 times each. */
static size_t ticks_within_decades(const struct axis *axis, struct tick *ticks)
{
    static const double shares[] = {1, 2, 5};
    size_t count = 0;
    for (int decade = (int)floor(log10(axis->low)); decade <= log10(axis->high); decade++)
        for (size_t i = 0; i < COUNT_OF(shares); i++) {
            const double value = shares[i] * pow(10, decade);
            if (value >= axis->low && value <= axis->high)
                ticks[count++] = tick_at(axis, value);
        }
    return count;
}

size_t axis_ticks(const struct axis *axis, size_t wanted, struct tick *ticks)
{
    struct axis marked = *axis;
    if (axis->kind == AXIS_LOG && axis->high < 5 * axis->low)
        marked.kind = AXIS_LINEAR;
    const double low = straighten(&marked, axis->low), high = straighten(&marked, axis->high);
    if (marked.kind == AXIS_LOG && 3 * (high - low) <= (double)wanted + 1)
        return ticks_within_decades(axis, ticks);
    const double step = round_step(marked.kind, (high - low) / (double)wanted), first = ceil(low / step - 1e-9);
    size_t count = 0;
    for (; count < AXIS_MOST_TICKS && first + (double)count <= high / step + 1e-9; count++)
        ticks[count] = tick_at(&marked, bend(&marked, (first + (double)count) * step));
    return count;
}

/* Palettes, and a matrix as a coloured picture inside the page. */

enum { SHADES = 64, BLANK = SHADES };

static uint32_t srgb_byte(double linear)
{
    linear = fmin(fmax(linear, 0), 1);
    return (uint32_t)lround(255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* Ottosson's Oklab space, in which equal steps look equal. */
static uint32_t from_oklch(double lightness, double chroma, double hue_deg)
{
    const double a = chroma * cos(hue_deg * RAD_PER_DEG), b = chroma * sin(hue_deg * RAD_PER_DEG);
    const double l = pow(lightness + 0.39634 * a + 0.21580 * b, 3), m = pow(lightness - 0.10556 * a - 0.06385 * b, 3);
    const double s = pow(lightness - 0.08948 * a - 1.29149 * b, 3);
    return srgb_byte(4.07674 * l - 3.30771 * m + 0.23097 * s) << 16 |
           srgb_byte(-1.26844 * l + 2.60976 * m - 0.34132 * s) << 8 |
           srgb_byte(-0.00420 * l - 0.70342 * m + 1.70761 * s);
}

/* share is held to 0..1. */
static uint32_t colour_from(enum palette palette, double share)
{
    share = fmin(fmax(share, 0), 1);
    if (palette == PALETTE_WHEEL)
        return from_oklch(0.68, 0.14, 25 + 360 * share);
    return from_oklch(0.22 + 0.68 * share, 0.08 + 0.08 * share, 295 - 195 * share);
}

/* Ends an image element whose attributes are still open, with a PNG in which rows run left to right and columns bottom
 * to top, coloured by their place on the axis. NaN is left blank. */
static void finish_picture(struct page *page, struct matrix values, const struct axis *shade, enum palette palette)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)values.rows,
                       .height = (png_uint_32)values.cols,
                       .format = PNG_FORMAT_RGBA_COLORMAP,
                       .colormap_entries = SHADES + 1};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *pixels = pool_new(&page->pool, image.width, image.height), *png = POOL_NEW(&page->pool, uint8_t, bytes);
    char *text = pool_new(&page->pool, bytes, 2);
    if (page->pool.failed)
        return;
    uint8_t colours[SHADES + 1][4] = {0};
    for (size_t i = 0; i < SHADES; i++) {
        colours[i][3] = UINT8_MAX;
        for (size_t part = 0; part < 3; part++)
            colours[i][part] = (uint8_t)(colour_from(palette, (double)i / (SHADES - 1)) >> (16 - 8 * part));
    }
    for (size_t x = 0; x < values.rows; x++)
        for (size_t y = 0; y < values.cols; y++) {
            const double value = matrix_row(values, x)[y], share = fmin(fmax(axis_place(shade, value), 0), 1);
            pixels[(values.cols - 1 - y) * values.rows + x] =
                isnan(value) ? BLANK : (uint8_t)lround(share * (SHADES - 1));
        }
    page->pool.failed = /* which only a lack of memory can cause */
        !png_image_write_to_memory(&image, png, &bytes, 0, pixels, 0, colours) ||
        b64_ntop(png, bytes, text, 2 * bytes) < 0;
    page_markup(page, " height=\"100%%\" preserveAspectRatio=\"none\" href=\"data:image/png;base64,%s\"/>\n", text);
}

/* In pixels. */
enum {
    X_TICKS_AT = 13,
    X_LABEL_AT = 32,
    GAP = 6,
    DIGIT_WIDTH = 8,
    LINE_HEIGHT = 16,
    BAR_WIDTH = 9,
    BAR_END = GAP + BAR_WIDTH
};

enum { UPRIGHT_TICKS = 7 };
enum { MOST_TICKS_ON_A_PHONE = 5 };

static const double WIDTH_PER_HEIGHT = 4.0 / 3; /* of a frame that is not wide, or has the same scale both ways */

/* Places are percentages of the frame, from its top left corner. So a plot fits any width, and its text and dots keep
 * their size. */
static double percent_across(const struct axis *axis, double value)
{
    return 100 * axis_place(axis, value);
}

static double percent_down(const struct axis *axis, double value)
{
    return 100 - percent_across(axis, value);
}

struct pen {
    struct page *page;
    const struct plot *plot;
    const struct series *series;
    double x, y;
    bool has_drawn;
};

static double held(double percent)
{
    return fmin(fmax(percent, 0), 100);
}

/* Moves the pen to a point of the series, if that has a place. */
static bool move_to(struct pen *pen, size_t index)
{
    const struct plot *plot = pen->plot;
    const struct plot_point point = pen->series->points[index];
    const double y = pen->series->mark == MARK_UPRIGHTS || pen->series->mark == MARK_BANDS ? plot->y.low : point.y;
    pen->x = held(percent_across(&plot->x, point.x));
    pen->y = held(percent_down(&plot->y, y));
    const bool has_place = axis_takes(&plot->x, point.x) && axis_takes(&plot->y, y);
    pen->has_drawn |= has_place;
    return has_place;
}

/* Ends an element whose attributes are still open. */
static void finish_mark(const struct pen *pen, size_t index, const char *closing_tag)
{
    const struct plot_point point = pen->series->points[index];
    if (axis_takes(&pen->plot->shade, point.shade))
        page_markup(pen->page, " fill=\"#%06x\"",
                    colour_from(pen->plot->palette, axis_place(&pen->plot->shade, point.shade)));
    if (point.name)
        page_text(pen->page, "><title>", point.name, "</title>");
    page_markup(pen->page, "%s\n", point.name ? closing_tag : "/>");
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
        if (*spot && !pen->series->points[i].name)
            continue;
        *spot = true;
        page_markup(pen->page, "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"%g\"", pen->x, pen->y, radius);
        finish_mark(pen, i, "</circle>");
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
            finish_mark(pen, i, "</rect>");
        }
}

static void draw_bands(struct pen *pen)
{
    for (size_t i = 0; i + 1 < pen->series->count; i += 2) {
        const bool starts = move_to(pen, i);
        const double left = pen->x;
        if (starts && move_to(pen, i + 1) && pen->x > left)
            page_markup(pen->page, "<rect x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\" opacity=\".25\"/>\n", left,
                        pen->x - left);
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
        joined = placed;
    }
    page_markup(pen->page, "\"/></svg>");
}

/* The plot's axes must have their ranges. A value beyond them is drawn at the edge. Returns whether any point had a
 * place. */
static bool draw_series(struct page *page, const struct plot *plot, const struct series *series)
{
    struct pen pen = {.page = page, .plot = plot, .series = series};
    const bool filled = series->mark == MARK_DOTS || series->mark == MARK_BARS || series->mark == MARK_BANDS;
    page_markup(page, "<g class=\"series\" %s=\"#%06x\">\n", filled ? "fill" : "fill=\"none\" stroke", series->colour);
    if (series->mark == MARK_DOTS)
        draw_circles(&pen, series->count > 400 ? 1.8 : 3.2);
    else if (series->mark == MARK_RINGS)
        draw_circles(&pen, 5.5);
    else if (series->mark == MARK_BARS)
        draw_bars(&pen);
    else if (series->mark == MARK_BANDS)
        draw_bands(&pen);
    else
        draw_path(&pen);
    page_markup(page, "</g>\n");
    return pen.has_drawn;
}

struct extent {
    double lowest, highest;
};

static void include(struct extent *extent, const struct axis *axis, double value)
{
    if (axis_takes(axis, value))
        *extent = (struct extent){fmin(extent->lowest, value), fmax(extent->highest, value)};
}

static void fit(struct axis *axis, struct extent extent, double margin)
{
    if (!(axis->low < axis->high))
        axis_fit(axis, extent.lowest, extent.highest, margin);
}

static void fit_axes(struct plot *plot)
{
    struct extent x = {INFINITY, -INFINITY}, y = x, shade = x;
    for (const struct series *series = plot->series; series < plot->series + PLOT_MOST_SERIES; series++)
        for (size_t i = 0; i < series->count; i++) {
            include(&x, &plot->x, series->points[i].x);
            include(&y, &plot->y, series->points[i].y);
            include(&y, &plot->y, series->mark == MARK_BARS ? 0 : NAN);
            include(&shade, &plot->shade, series->points[i].shade);
        }
    fit(&plot->x, x, 0.05);
    fit(&plot->y, y, 0.06);
    fit(&plot->shade, shade, 0);
}

static void match_scales(struct plot *plot)
{
    const double width = plot->x.high - plot->x.low, height = plot->y.high - plot->y.low;
    const double matched_width = fmax(width, height * WIDTH_PER_HEIGHT);
    axis_fit(&plot->x, plot->x.low, plot->x.high, (matched_width / width - 1) / 2);
    axis_fit(&plot->y, plot->y.low, plot->y.high, (matched_width / WIDTH_PER_HEIGHT / height - 1) / 2);
}

/* Ends a text element whose attributes are still open. */
static void finish_text(struct page *page, const char *anchor, const char *text)
{
    page_markup(page, " text-anchor=\"%s\"", anchor);
    page_text(page, ">", text, "</text>\n");
}

static void draw_x_axis(struct page *page, const struct axis *axis, size_t wanted)
{
    struct tick ticks[AXIS_MOST_TICKS];
    const size_t count = axis_ticks(axis, wanted, ticks);
    const size_t stride = (count + MOST_TICKS_ON_A_PHONE - 1) / MOST_TICKS_ON_A_PHONE;
    for (size_t i = 0; i < count; i++) {
        const double x = percent_across(axis, ticks[i].value);
        page_markup(page, "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/><text%s x=\"%.2f%%\" y=\"100%%\" dy=\"%d\"",
                    x, x, i % stride ? " class=\"spare\"" : "", x, X_TICKS_AT);
        finish_text(page, "middle", ticks[i].text);
    }
    page_markup(page, "<text x=\"50%%\" y=\"100%%\" dy=\"%d\"", X_LABEL_AT);
    finish_text(page, "middle", axis->label);
}

/* The width of an upright axis's numbers and label. */
static int upright_axis_width(const struct axis *axis)
{
    struct tick ticks[AXIS_MOST_TICKS];
    size_t longest = 3; /* so that most plots line up */
    for (size_t i = 0, count = axis_ticks(axis, UPRIGHT_TICKS, ticks); i < count; i++)
        longest = MAX(longest, strlen(ticks[i].text) - (axis->kind == AXIS_DEGREES)); /* whose sign has two bytes */
    return GAP + DIGIT_WIDTH * (int)longest + LINE_HEIGHT;
}

/* At the left with a grid, or at the right of the colour bar. */
static void draw_upright_axis(struct page *page, const struct axis *axis, bool left)
{
    struct tick ticks[AXIS_MOST_TICKS];
    for (size_t i = 0, count = axis_ticks(axis, UPRIGHT_TICKS, ticks); i < count; i++) {
        const double y = percent_down(axis, ticks[i].value);
        if (left)
            page_markup(page, "<line x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>", y, y);
        page_markup(page, "<text x=\"%d\" y=\"%.2f%%\"", left ? -GAP : BAR_END + GAP / 2, y);
        finish_text(page, left ? "end" : "start", ticks[i].text);
    }
    const int label_at = upright_axis_width(axis) - LINE_HEIGHT / 2;
    page_markup(page, "<svg y=\"50%%\"><text transform=\"translate(%d) rotate(-90)\"",
                left ? -label_at : BAR_END + label_at);
    finish_text(page, "middle", axis->label);
    page_markup(page, "</svg>");
}

static void draw_colour_bar(struct page *page, const struct plot *plot)
{
    float ramp[SHADES];
    for (size_t i = 0; i < SHADES; i++)
        ramp[i] = (float)i;
    page_markup(page, "<svg x=\"100%%\"><image x=\"%d\" width=\"%d\"", GAP, BAR_WIDTH);
    finish_picture(page, matrix_view(ramp, 1, SHADES), &(struct axis){.high = SHADES - 1}, plot->palette);
    draw_upright_axis(page, &plot->shade, false);
    page_markup(page, "</svg>");
}

static void write_caption(struct page *page, const struct plot *plot)
{
    page_markup(page, "<figcaption><div>");
    for (const struct series *series = plot->series; series < plot->series + PLOT_MOST_SERIES; series++)
        if (series->key) {
            page_markup(page, "<span class=\"key\"><i style=\"%s #%06x\">",
                        series->mark == MARK_RINGS ? "border:1px solid" : "background:", series->colour);
            page_text(page, "</i>", series->key, "</span> ");
        }
    page_text(page, "</div>", plot->caption, "</figcaption>");
}

void plot_draw(struct page *page, struct plot *plot)
{
    fit_axes(plot);
    if (plot->same_scale)
        match_scales(plot);

    page_text(page, plot->wide ? "<figure class=\"wide\"><h3>" : "<figure><h3>", plot->title, "</h3>\n");
    page_markup(page, "<div class=\"plot\" style=\"padding:10px %dpx 44px %dpx\"><svg style=\"",
                plot->shade.label ? BAR_END + upright_axis_width(&plot->shade) : LINE_HEIGHT,
                upright_axis_width(&plot->y));
    if (plot->wide && !plot->same_scale)
        page_markup(page, "height:13rem");
    else
        page_markup(page, "aspect-ratio:%.4f", WIDTH_PER_HEIGHT);
    page_text(page, "\" role=\"img\" aria-label=\"", plot->title, "\">\n");
    draw_x_axis(page, &plot->x, plot->wide ? 12 : 7);
    draw_upright_axis(page, &plot->y, true);
    if (plot->heat.rows && plot->heat.cols) {
        page_markup(page, "<image width=\"100%%\"");
        finish_picture(page, plot->heat, &plot->shade, plot->palette);
    }
    page_markup(page, "<rect class=\"frame\" width=\"100%%\" height=\"100%%\"/>\n");
    for (struct series *series = plot->series; series < plot->series + PLOT_MOST_SERIES && series->colour; series++) {
        series->key = draw_series(page, plot, series) ? series->key : NULL;
        page->pool.failed |= series->lacked_memory;
        free(series->points);
    }
    if (plot->shade.label)
        draw_colour_bar(page, plot);
    page_markup(page, "</svg></div>\n");
    write_caption(page, plot);
    page_markup(page, "</figure>\n");
}
