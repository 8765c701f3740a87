#include "report/array_section.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "report/plot.h"

#define UNEVEN 1.5 /* from the sharpest direction to the weakest */

/* By rising azimuth, as the labels count it. What was not calibrated is NaN. */
struct curves {
    float azimuth_deg[ARRAY_SECTORS], width_deg[ARRAY_SECTORS], error_deg[ARRAY_SECTORS], bias_deg[ARRAY_SECTORS];
    size_t sharpest, weakest;
};

static struct curves curves_of(const struct steering *steering, double lowest_label_deg)
{
    struct curves curves = {0};
    for (size_t i = 0; i < ARRAY_SECTORS; i++) {
        const double azimuth_deg = (ceil(lowest_label_deg / ARRAY_SECTOR_DEG) + (double)i) * ARRAY_SECTOR_DEG;
        const struct array_sector sector = array_sector_at(steering->model, azimuth_deg);
        const bool calibrated = isfinite(sector.sigma_deg);
        const float width_deg = (float)fmin(bearing_of_model(steering, azimuth_deg).width_deg, 180);
        curves.azimuth_deg[i] = (float)azimuth_deg;
        curves.width_deg[i] = calibrated ? width_deg : NAN;
        curves.error_deg[i] = calibrated ? sector.error_deg : NAN;
        curves.bias_deg[i] = calibrated ? sector.sigma_deg : NAN;
        if (calibrated && !(width_deg >= curves.width_deg[curves.sharpest]))
            curves.sharpest = i;
        if (calibrated && !(width_deg <= curves.width_deg[curves.weakest]))
            curves.weakest = i;
    }
    return curves;
}

static void draw(struct page *page, const struct curves *curves)
{
    const struct axis azimuth = {"azimuth", AXIS_DEGREES, curves->azimuth_deg[0], .high = curves->azimuth_deg[0] + 360};
    const struct series width = {MARK_LINE, COLOUR_BLUE, ARRAY_SECTORS, curves->azimuth_deg, .y = curves->width_deg};
    const struct series errors[] = {
        {MARK_LINE, COLOUR_BLUE, ARRAY_SECTORS, curves->azimuth_deg, curves->error_deg, .key = "clouds left out"},
        {MARK_LINE, COLOUR_INK, ARRAY_SECTORS, curves->azimuth_deg, curves->bias_deg, .key = "the calibration's own"},
    };
    plot_draw(page,
              &(struct plot){"How sharply the device hears",
                             "The turn that changes what the channels hear by about its own size. Lower is "
                             "sharper. It follows from the device's shape, and more takes do not change it.",
                             .x = azimuth, .y = {"degrees", .kind = AXIS_LOG}, .series = &width, .series_count = 1});
    plot_draw(page, &(struct plot){"How well each direction is known",
                                   "The root mean square error of nearby clouds when they were left out, and the "
                                   "uncertainty that the calibration adds to every sigma there.",
                                   .x = azimuth, .y = {"degrees", .kind = AXIS_LOG}, .series = errors,
                                   .series_count = COUNT_OF(errors)});
}

void array_report_section(struct page *page, const struct model *model)
{
    const struct calibration_header *header = model->calibration.header;
    struct array_model array;
    struct steering steering;
    struct pool pool = {0};
    struct error err;
    page_heading(page, "The array cue");
    const bool opened =
        array_model_open(model_part(model, ARRAY_CUE_NAME), (size_t)header->layout.offered, &array, &err) &&
        steering_create(&pool, &array, ARRAY_BIN_RANGE, &steering, &err);
    const struct curves curves = opened ? curves_of(&steering, header->lowest_label_deg) : (struct curves){0};
    pool_release(&pool);
    if (!opened) {
        page_paragraph(page, "It cannot be shown: %s.", err.message);
        return;
    }
    const double ratio = curves.width_deg[curves.weakest] / curves.width_deg[curves.sharpest];
    if (ratio > UNEVEN)
        page_paragraph(page,
                       "The device is sharpest near %.0f° and weakest near %.0f°, where its errors will be about %.1f "
                       "times as large.",
                       curves.azimuth_deg[curves.sharpest], curves.azimuth_deg[curves.weakest], ratio);
    else
        page_paragraph(page, "The device is sharpest near %.0f°, and nearly as sharp in every calibrated direction.",
                       curves.azimuth_deg[curves.sharpest]);
    double axis_deg;
    if (geometry_is_line(&array.header->geometry, &axis_deg))
        page_paragraph(page,
                       "Its capsules lie on a line through %.0f°. It cannot hear how high a source is, and takes one "
                       "above or below its plane to be further from that line than it is.",
                       angle_from(header->lowest_label_deg, axis_deg));
    draw(page, &curves);
}
