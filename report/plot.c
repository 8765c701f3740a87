#include "report/plot.h"

#include "report/marks.h"
#include "report/picture.h"

#include <math.h>

enum { LEFT_MARGIN = 62, TOP_MARGIN = 10, RIGHT_MARGIN = 16, BOTTOM_MARGIN = 44, COLOUR_BAR_MARGIN = 78 };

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

static void match_scales(struct plot *plot, struct frame frame)
{
    const double per_unit =
        fmin(frame.width / (plot->x.high - plot->x.low), frame.height / (plot->y.high - plot->y.low));
    axis_fit(&plot->x, plot->x.low, plot->x.high, (frame.width / per_unit / (plot->x.high - plot->x.low) - 1) / 2);
    axis_fit(&plot->y, plot->y.low, plot->y.high, (frame.height / per_unit / (plot->y.high - plot->y.low) - 1) / 2);
}

static void write_label(struct page *page, double x, double y, int turn_deg, const char *anchor, const char *text)
{
    page_markup(page, "<text transform=\"translate(%.1f %.1f) rotate(%d)\" dy=\".35em\" text-anchor=\"%s\">", x, y,
                turn_deg, anchor);
    page_text(page, text ? text : "");
    page_markup(page, "</text>\n");
}

static void draw_axes(struct page *page, const struct plot *plot, struct frame frame)
{
    struct tick ticks[AXIS_MOST_TICKS];
    const double bottom = frame.top + frame.height;
    for (size_t i = 0, count = axis_ticks(&plot->x, plot->wide ? 12 : 7, ticks); i < count; i++) {
        const double x = frame_x(frame, &plot->x, ticks[i].value);
        page_markup(page, "<path class=\"grid\" d=\"M%.1f %gV%g\"/>", x, frame.top, bottom + 4);
        write_label(page, x, bottom + 13, 0, "middle", ticks[i].text);
    }
    for (size_t i = 0, count = axis_ticks(&plot->y, 7, ticks); i < count; i++) {
        const double y = frame_y(frame, &plot->y, ticks[i].value);
        page_markup(page, "<path class=\"grid\" d=\"M%g %.1fh%g\"/>", frame.left - 4, y, frame.width + 4);
        write_label(page, frame.left - 7, y, 0, "end", ticks[i].text);
    }
    write_label(page, frame.left + frame.width / 2, bottom + 32, 0, "middle", plot->x.label);
    write_label(page, 8, frame.top + frame.height / 2, -90, "middle", plot->y.label);
}

static void write_box(struct page *page, const char *opening, struct frame frame)
{
    page_markup(page, "<%s x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\"", opening, frame.left, frame.top, frame.width,
                frame.height);
}

static void draw_picture(struct page *page, struct frame frame, struct matrix values, const struct axis *shade,
                         enum palette palette)
{
    write_box(page, "image preserveAspectRatio=\"none\"", frame);
    page_markup(page, " href=\"");
    picture_write(page, values, shade, palette);
    page_markup(page, "\"/>\n");
}

static void draw_colour_bar(struct page *page, const struct plot *plot, struct frame frame)
{
    const struct frame bar = {frame.left + frame.width + 10, frame.top, 10, frame.height};
    enum { STEPS = 64 };
    float ramp[STEPS];
    for (size_t i = 0; i < STEPS; i++)
        ramp[i] = (float)i;
    draw_picture(page, bar, matrix_view(ramp, 1, STEPS), &(struct axis){.high = STEPS - 1}, plot->palette);
    struct tick ticks[AXIS_MOST_TICKS];
    for (size_t i = 0, count = axis_ticks(&plot->shade, 6, ticks); i < count; i++)
        write_label(page, bar.left + 14, frame_y(bar, &plot->shade, ticks[i].value), 0, "start", ticks[i].text);
    write_label(page, bar.left + 60, bar.top + bar.height / 2, -90, "middle", plot->shade.label);
}

static bool shows(const struct plot *plot, const struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        if ((!series->x || axis_takes(&plot->x, series->x[i])) && (!series->y || axis_takes(&plot->y, series->y[i])))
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
    const int width = plot->wide ? 980 : 480, height = plot->wide ? 260 : 330;
    const int right_margin = plot->shade.label ? COLOUR_BAR_MARGIN : RIGHT_MARGIN;
    const struct frame frame = {LEFT_MARGIN, TOP_MARGIN, width - LEFT_MARGIN - right_margin,
                                height - TOP_MARGIN - BOTTOM_MARGIN};
    struct plot fitted = *plot;
    fit_axes(&fitted);
    if (plot->same_scale)
        match_scales(&fitted, frame);

    page_markup(page, "<figure%s><h3>", plot->wide ? " class=\"wide\"" : "");
    page_text(page, plot->title);
    page_markup(page, "</h3>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", width, height);
    page_text(page, plot->title);
    page_markup(page, "\">\n");
    draw_axes(page, &fitted, frame);
    if (plot->heat.rows && plot->heat.cols)
        draw_picture(page, frame, plot->heat, &fitted.shade, plot->palette);
    write_box(page, "rect class=\"frame\"", frame);
    page_markup(page, "/>\n");
    for (size_t i = 0; i < plot->series_count; i++)
        marks_draw(page, &fitted, frame, &plot->series[i]);
    if (plot->shade.label)
        draw_colour_bar(page, &fitted, frame);
    page_markup(page, "</svg>\n");
    write_caption(page, plot);
    page_markup(page, "</figure>\n");
}
