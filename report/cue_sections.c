/* The calibration report's sections on single cues. */
#include "report/calibration.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "core/echo/room.h"
#include "report/plot.h"

#include <string.h>

/* The array cue: in which directions the device is sharp, and where it is weak. */

#define UNEVEN 1.5 /* from the sharpest direction to the weakest */

struct sharpness {
    double azimuth_deg, width_deg;
};

static void write_sharpness(struct page *page, struct sharpness sharpest, struct sharpness weakest)
{
    const double ratio = weakest.width_deg / sharpest.width_deg;
    if (ratio > UNEVEN)
        page_paragraph(page,
                       "The device is sharpest near %.0f° and weakest near %.0f°, where its errors will be about %.1f "
                       "times as large.",
                       sharpest.azimuth_deg, weakest.azimuth_deg, ratio);
    else
        page_paragraph(page, "The device is sharpest near %.0f°, and nearly as sharp in every calibrated direction.",
                       sharpest.azimuth_deg);
}

/* By rising azimuth, as the labels count it. The curves break where nothing was calibrated. */
static void write_directions(struct page *page, const struct steering *steering, double lowest_label_deg)
{
    const double first_deg = ceil(lowest_label_deg / ARRAY_SECTOR_DEG) * ARRAY_SECTOR_DEG;
    const struct axis azimuth = {"azimuth", AXIS_DEGREES, first_deg, .high = first_deg + 360},
                      degrees = {"degrees", .kind = AXIS_LOG};
    struct plot widths = {"How sharply the device hears",
                          "The turn that changes what the channels hear by about its own size. Lower is sharper. It "
                          "follows from the device's shape, and more takes do not change it.",
                          .x = azimuth, .y = degrees, .series = {{MARK_LINE, .colour = COLOUR_BLUE}}};
    struct plot errors = {"How well each direction is known",
                          "The root mean square error of nearby clouds when they were left out, and the uncertainty "
                          "that the calibration adds to every sigma there.",
                          .x = azimuth, .y = degrees,
                          .series = {{MARK_LINE, COLOUR_BLUE, .key = "clouds left out"},
                                     {MARK_LINE, COLOUR_INK, .key = "the calibration's own"}}};
    struct sharpness sharpest = {first_deg, INFINITY}, weakest = {first_deg, 0};
    for (size_t i = 0; i < ARRAY_SECTORS; i++) {
        const double azimuth_deg = first_deg + (double)i * ARRAY_SECTOR_DEG;
        const struct array_sector sector = array_sector_at(steering->model, azimuth_deg);
        const bool calibrated = isfinite(sector.sigma_deg);
        const struct sharpness here = {azimuth_deg,
                                       calibrated ? fmin(bearing_of_model(steering, azimuth_deg).width_deg, 180) : NAN};
        series_add(&widths.series[0], azimuth_deg, here.width_deg, NULL);
        series_add(&errors.series[0], azimuth_deg, calibrated ? sector.error_deg : NAN, NULL);
        series_add(&errors.series[1], azimuth_deg, sector.sigma_deg, NULL);
        sharpest = here.width_deg < sharpest.width_deg ? here : sharpest;
        weakest = here.width_deg > weakest.width_deg ? here : weakest;
    }
    write_sharpness(page, sharpest, weakest);
    double axis_deg;
    if (geometry_is_line(&steering->model->header->geometry, &axis_deg))
        page_paragraph(page,
                       "Its capsules lie on a line through %.0f°. It cannot hear how high a source is, and takes one "
                       "above or below its plane to be further from that line than it is.",
                       angle_from(lowest_label_deg, axis_deg));
    plot_draw(page, &widths);
    plot_draw(page, &errors);
}

void array_report_section(struct page *page, const struct model *model)
{
    const struct calibration_header *header = model->calibration.header;
    struct array_model array;
    struct steering steering;
    struct error err;
    page_heading(page, "The array cue");
    if (array_model_open(model_part(model, ARRAY_CUE_NAME), (size_t)header->layout.offered, &array, &err) &&
        steering_create(&page->pool, &array, ARRAY_BIN_RANGE, &steering, &err))
        write_directions(page, &steering, header->lowest_label_deg);
    else
        page_paragraph(page, "It cannot be shown: %s.", err.message);
}

/* The echo cue: the room as it was heard, from above. */

enum { CIRCLE_STEP_DEG = 5, ROWS_UP = 90, COLUMNS_ACROSS = 120 };

static const float HALF_HEIGHT_M = 4.5F, HALF_WIDTH_M = HALF_HEIGHT_M * COLUMNS_ACROSS / ROWS_UP;
static const float MOUTH_M = 0.3F; /* above the microphone */

/* The two ends of the stretch of a wall that is in the picture and in front of the other walls, and then a break. */
static void trace_wall(const struct echo_room *room, const float wall_m[3], struct series *line)
{
    const float level_m = hypotf(wall_m[0], wall_m[1]);
    float ends_m[3][2] = {{NAN, NAN}, {NAN, NAN}, {NAN, NAN}};
    for (int step = -400; step <= 400; step++) {
        const float along = 0.02F * (float)step / level_m;
        const float place_m[3] = {0.499F * wall_m[0] - along * wall_m[1], 0.499F * wall_m[1] + along * wall_m[0], 0};
        if (fabsf(place_m[0]) <= HALF_WIDTH_M && fabsf(place_m[1]) <= HALF_HEIGHT_M &&
            !echo_room_walls_before(room, place_m))
            memcpy(ends_m[!isnan(ends_m[0][0])], place_m, sizeof *ends_m);
    }
    for (size_t i = 0; i < COUNT_OF(ends_m); i++)
        series_add(line, ends_m[i][0], ends_m[i][1], NULL);
}

static struct series trace_walls(const struct echo_room *room)
{
    struct series line = {MARK_LINE, COLOUR_RED, .key = "walls"};
    for (size_t w = 0; w < room->wall_count; w++)
        if (wall_is_upright(room->walls_m[w]))
            trace_wall(room, room->walls_m[w], &line);
    return line;
}

/* How far the walls' echoes should stand out together, in standard deviations. Floor and ceiling give no azimuth. */
static float plainness(const struct echo_room *room, const float place_m[3])
{
    const float level_m = hypotf(place_m[0], place_m[1]);
    if (level_m < ECHO_NEAREST_M || level_m > ECHO_FARTHEST_M || echo_room_walls_before(room, place_m))
        return 0;
    float square = 0;
    for (const struct mirror *mirror = room->mirrors; mirror < room->mirrors + room->mirror_count; mirror++) {
        const struct echo echo = echo_at(mirror->place_m, place_m);
        const int lag = lag_of(echo.delay_m);
        if (hypotf(mirror->place_m[0], mirror->place_m[1]) > 1 && lag >= ECHO_FIRST_LAG && lag < ECHO_LAGS - 1)
            square += powf(mirror->strength_m * echo.gain, 2);
    }
    return sqrtf(square);
}

static void draw_reach(struct page *page, const struct echo_room *room)
{
    float heat[COLUMNS_ACROSS][ROWS_UP];
    const float step_m = 2 * HALF_HEIGHT_M / ROWS_UP;
    for (size_t x = 0; x < COLUMNS_ACROSS; x++)
        for (size_t y = 0; y < ROWS_UP; y++)
            heat[x][y] = plainness(room, (float[]){((float)x + 0.5F) * step_m - HALF_WIDTH_M,
                                                   ((float)y + 0.5F) * step_m - HALF_HEIGHT_M, MOUTH_M});
    struct plot plot = {"Where a talker can be found",
                        "From above, with the microphone in the middle. The lighter a place, the plainer the walls' "
                        "echoes from it.",
                        .same_scale = true,
                        .x = {.label = "metres towards 0°", .low = -HALF_WIDTH_M, .high = HALF_WIDTH_M},
                        .y = {.label = "metres towards 90°", .low = -HALF_HEIGHT_M, .high = HALF_HEIGHT_M},
                        .shade = {.label = "standard deviations", .low = 0, .high = 14},
                        .heat = matrix_view((float *)heat, COLUMNS_ACROSS, ROWS_UP),
                        .series = {trace_walls(room), {MARK_LINE, COLOUR_INK, .key = "the sweep"}}};
    for (int azimuth_deg = 0; azimuth_deg <= 360; azimuth_deg += CIRCLE_STEP_DEG) {
        float place_m[3];
        circle_place(&room->circle, azimuth_deg, place_m);
        series_add(&plot.series[1], place_m[0], place_m[1], NULL);
    }
    plot_draw(page, &plot);
}

static void draw_mirrors(struct page *page, const struct echo_room *room)
{
    struct plot plot = {"The microphone's mirror images",
                        "Each echo arrives as if at a microphone that stood here. Floor and ceiling stack several at "
                        "each dot.",
                        .same_scale = true,
                        .x = {.label = "metres towards 0°"},
                        .y = {.label = "metres towards 90°"},
                        .series = {trace_walls(room), {MARK_DOTS, COLOUR_BLUE, .key = "mirrors"}}};
    for (const struct mirror *mirror = room->mirrors; mirror < room->mirrors + room->mirror_count; mirror++)
        series_add(&plot.series[1], mirror->place_m[0], mirror->place_m[1], NULL);
    plot_draw(page, &plot);
}

static void list_walls(struct page *page, const struct echo_room *room)
{
    page_table_begin(page, (const char *[]){"Surface", "From the microphone", "Towards", NULL});
    for (size_t w = 0; w < room->wall_count; w++) {
        const float *wall_m = room->walls_m[w];
        page_table_cell(page, "%s", wall_is_upright(wall_m) ? "wall" : "floor, ceiling or table");
        page_table_cell(page, "%.2f m", length_of(wall_m) / 2);
        if (wall_is_upright(wall_m))
            page_table_cell(page, "%.0f°", wall_azimuth_deg(wall_m));
        else
            page_table_cell(page, "%s", wall_m[2] < 0 ? "below, presumably" : "above, presumably");
    }
    page_table_end(page);
}

void echo_report_section(struct page *page, const struct model *model)
{
    const struct part part = model_part(model, "echo");
    const struct echo_room *room = part.bytes;
    if (part.size != sizeof *room || !echo_room_is_sound(room) || !echo_room_has_walls(room))
        return;
    page_heading(page, "The room that pinna heard");
    page_paragraph(page,
                   "These surfaces were found from the sweep's echoes alone, and the loudspeaker's circle proved to "
                   "have a radius of %.2f m. If the walls are not where yours are, sweep again in smaller steps.",
                   room->circle.radius_m);
    draw_reach(page, room);
    draw_mirrors(page, room);
    list_walls(page, room);
}
