#include "report/plot.h"

#include "core/angle.h"

#include <math.h>
#include <png.h>
#include <resolv.h>
#include <stdio.h>
#include <string.h>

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

enum { MOST_WIDTH = 1200, MOST_HEIGHT = 520, SHADES = 64, BLANK = SHADES };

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

static double block_mean(struct matrix block)
{
    double sum = 0;
    for (size_t row = 0; row < block.rows; row++)
        for (size_t col = 0; col < block.cols; col++)
            sum += matrix_row(block, row)[col];
    return sum / (double)(block.rows * block.cols);
}

static void paint(struct matrix values, const struct axis *shade, size_t width, size_t height, uint8_t *pixels)
{
    for (size_t x = 0; x < width; x++) {
        const size_t row = (uint64_t)x * values.rows / width, next_row = (uint64_t)(x + 1) * values.rows / width;
        for (size_t y = 0; y < height; y++) {
            const size_t col = y * values.cols / height, next_col = (y + 1) * values.cols / height;
            const struct matrix block = matrix_cols(matrix_rows(values, row, next_row - row), col, next_col - col);
            const double mean = block_mean(block), share = fmin(fmax(axis_place(shade, mean), 0), 1);
            pixels[(height - 1 - y) * width + x] = isnan(mean) ? BLANK : (uint8_t)lround(share * (SHADES - 1));
        }
    }
}

static bool encode(struct pool *pool, struct page *page, struct matrix values, const struct axis *shade,
                   enum palette palette)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)MIN(values.rows, MOST_WIDTH),
                       .height = (png_uint_32)MIN(values.cols, MOST_HEIGHT),
                       .format = PNG_FORMAT_RGBA_COLORMAP,
                       .colormap_entries = SHADES + 1};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *pixels = pool_new(pool, image.width, image.height), *png = POOL_NEW(pool, uint8_t, bytes);
    char *text = pool_new(pool, bytes, 2);
    if (!pool_ok(pool, &page->failure))
        return false;
    uint8_t colours[SHADES + 1][4] = {0};
    for (size_t i = 0; i < SHADES; i++) {
        colours[i][3] = UINT8_MAX;
        for (size_t part = 0; part < 3; part++)
            colours[i][part] = (uint8_t)(colour_from(palette, (double)i / (SHADES - 1)) >> (16 - 8 * part));
    }
    paint(values, shade, image.width, image.height, pixels);
    if (!png_image_write_to_memory(&image, png, &bytes, 0, pixels, 0, colours) ||
        b64_ntop(png, bytes, text, 2 * bytes) < 0)
        return error_set(&page->failure, "cannot make a picture: %s", image.message);
    page_markup(page, "data:image/png;base64,%s", text);
    return true;
}

/* Writes the data address of a PNG in which rows run left to right and columns bottom to top, coloured by their place
 * on the axis. NaN is left blank. A matrix with more entries than a page can show is averaged down. */
static void picture_write(struct page *page, struct matrix values, const struct axis *shade, enum palette palette)
{
    struct pool pool = {0};
    if (!encode(&pool, page, values, shade, palette))
        page->failed = true;
    pool_release(&pool);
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

static uint32_t series_colour(const struct series *series)
{
    return series->colour ? series->colour : COLOUR_BLUE;
}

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
    const double x = pen->series->x[index];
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

/* The plot's axes must have their ranges. A value beyond them is drawn at the edge. */
static void marks_draw(struct page *page, const struct plot *plot, const struct series *series)
{
    struct pen pen = {.page = page, .plot = plot, .series = series};
    const bool filled = series->mark == MARK_DOTS || series->mark == MARK_BARS || series->mark == MARK_BANDS;
    page_markup(page, "<g class=\"series\" %s=\"#%06x\">\n", filled ? "fill" : "fill=\"none\" stroke",
                series_colour(series));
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
}

struct extent {
    double lowest, highest;
};

static void include(struct extent *extent, const struct axis *axis, const float *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++)
        if (axis_takes(axis, values[i])) {
            extent->lowest = fmin(extent->lowest, values[i]);
            extent->highest = fmax(extent->highest, values[i]);
        }
}

static void fit(struct axis *axis, struct extent extent, double margin)
{
    if (!(axis->low < axis->high))
        axis_fit(axis, extent.lowest, extent.highest, margin);
}

static void fit_axes(struct plot *plot)
{
    struct extent x = {INFINITY, -INFINITY}, y = x, shade = x;
    for (size_t i = 0; i < plot->series_count; i++) {
        const struct series *series = &plot->series[i];
        include(&x, &plot->x, series->x, series->count);
        include(&y, &plot->y, series->y, series->count);
        include(&y, &plot->y, (const float[]){0}, series->mark == MARK_BARS);
        include(&shade, &plot->shade, series->shade, series->count);
    }
    for (size_t row = 0; row < plot->heat.rows; row++)
        include(&shade, &plot->shade, matrix_row(plot->heat, row), plot->heat.cols);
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
    page_markup(page, " text-anchor=\"%s\">", anchor);
    page_text(page, text ? text : "");
    page_markup(page, "</text>\n");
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

/* Ends an image element whose attributes are still open. */
static void finish_picture(struct page *page, struct matrix values, const struct axis *shade, enum palette palette)
{
    page_markup(page, " height=\"100%%\" preserveAspectRatio=\"none\" href=\"");
    picture_write(page, values, shade, palette);
    page_markup(page, "\"/>\n");
}

static void draw_colour_bar(struct page *page, const struct plot *plot)
{
    enum { STEPS = 64 };
    float ramp[STEPS];
    for (size_t i = 0; i < STEPS; i++)
        ramp[i] = (float)i;
    page_markup(page, "<svg x=\"100%%\"><image x=\"%d\" width=\"%d\"", GAP, BAR_WIDTH);
    finish_picture(page, matrix_view(ramp, 1, STEPS), &(struct axis){.high = STEPS - 1}, plot->palette);
    draw_upright_axis(page, &plot->shade, false);
    page_markup(page, "</svg>");
}

static bool shows(const struct plot *plot, const struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        if (axis_takes(&plot->x, series->x[i]) && (!series->y || axis_takes(&plot->y, series->y[i])))
            return true;
    return false;
}

static void write_caption(struct page *page, const struct plot *plot)
{
    page_markup(page, "<figcaption><div>");
    for (size_t i = 0; i < plot->series_count; i++)
        if (plot->series[i].key && shows(plot, &plot->series[i])) {
            const bool hollow = plot->series[i].mark == MARK_RINGS;
            page_markup(page, "<span class=\"key\"><i style=\"%s #%06x\"></i>",
                        hollow ? "border:1px solid" : "background:", series_colour(&plot->series[i]));
            page_text(page, plot->series[i].key);
            page_markup(page, "</span> ");
        }
    page_markup(page, "</div>");
    page_text(page, plot->caption ? plot->caption : "");
    page_markup(page, "</figcaption>");
}

void plot_draw(struct page *page, const struct plot *plot)
{
    struct plot fitted = *plot;
    fit_axes(&fitted);
    if (plot->same_scale)
        match_scales(&fitted);

    page_markup(page, "<figure%s><h3>", plot->wide ? " class=\"wide\"" : "");
    page_text(page, plot->title);
    page_markup(page, "</h3>\n<div class=\"plot\" style=\"padding:10px %dpx 44px %dpx\"><svg style=\"",
                plot->shade.label ? BAR_END + upright_axis_width(&fitted.shade) : LINE_HEIGHT,
                upright_axis_width(&fitted.y));
    if (plot->wide && !plot->same_scale)
        page_markup(page, "height:13rem");
    else
        page_markup(page, "aspect-ratio:%.4f", WIDTH_PER_HEIGHT);
    page_markup(page, "\" role=\"img\" aria-label=\"");
    page_text(page, plot->title);
    page_markup(page, "\">\n");
    draw_x_axis(page, &fitted.x, plot->wide ? 12 : 7);
    draw_upright_axis(page, &fitted.y, true);
    if (plot->heat.rows && plot->heat.cols) {
        page_markup(page, "<image width=\"100%%\"");
        finish_picture(page, plot->heat, &fitted.shade, plot->palette);
    }
    page_markup(page, "<rect class=\"frame\" width=\"100%%\" height=\"100%%\"/>\n");
    for (size_t i = 0; i < plot->series_count; i++)
        marks_draw(page, &fitted, &plot->series[i]);
    if (plot->shade.label)
        draw_colour_bar(page, &fitted);
    page_markup(page, "</svg></div>\n");
    write_caption(page, plot);
    page_markup(page, "</figure>\n");
}
