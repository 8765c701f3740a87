/* The calibration report's sections on single cues. */
#include "report/calibration.h"

#include "core/angle.h"
#include "core/array/bearing.h"
#include "core/echo/room.h"
#include "report/plot.h"

/* The array cue: in which directions the device is sharp, and where it is weak. */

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

static void draw_curves(struct page *page, const struct curves *curves)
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
    draw_curves(page, &curves);
}

/* The echo cue: the room as it was heard, from above. */

enum { CIRCLE_POINTS = 73, WALL_POINTS = 3 * ECHO_MOST_WALLS, ROWS_UP = 90, COLUMNS_ACROSS = 120 };

static const float HALF_HEIGHT_M = 4.5F, HALF_WIDTH_M = HALF_HEIGHT_M * COLUMNS_ACROSS / ROWS_UP;
static const float MOUTH_M = 0.3F; /* above the microphone */

struct outline {
    float walls_x[WALL_POINTS], walls_y[WALL_POINTS], circle_x[CIRCLE_POINTS], circle_y[CIRCLE_POINTS];
};

/* The two ends of the stretch of a wall that is in the picture and in front of the other walls, or NaN. */
static void trace_wall(const struct echo_room *room, const float wall_m[3], float x[2], float y[2])
{
    const float level_m = hypotf(wall_m[0], wall_m[1]);
    for (int step = -400; step <= 400; step++) {
        const float along = 0.02F * (float)step / level_m;
        const float place_m[3] = {0.499F * wall_m[0] - along * wall_m[1], 0.499F * wall_m[1] + along * wall_m[0], 0};
        if (fabsf(place_m[0]) > HALF_WIDTH_M || fabsf(place_m[1]) > HALF_HEIGHT_M ||
            echo_room_walls_before(room, place_m))
            continue;
        if (isnan(x[0]))
            x[0] = place_m[0], y[0] = place_m[1];
        x[1] = place_m[0], y[1] = place_m[1];
    }
}

static void trace(const struct echo_room *room, struct outline *outline)
{
    for (size_t i = 0; i < WALL_POINTS; i++)
        outline->walls_x[i] = outline->walls_y[i] = NAN;
    for (size_t w = 0; w < room->wall_count; w++)
        if (wall_is_upright(room->walls_m[w]))
            trace_wall(room, room->walls_m[w], outline->walls_x + 3 * w, outline->walls_y + 3 * w);
    for (size_t i = 0; i < CIRCLE_POINTS; i++) {
        float place_m[3];
        circle_place(&room->circle, 360.0 * (double)i / (CIRCLE_POINTS - 1), place_m);
        outline->circle_x[i] = place_m[0], outline->circle_y[i] = place_m[1];
    }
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

static void draw_reach(struct page *page, const struct echo_room *room, const struct outline *outline)
{
    float heat[COLUMNS_ACROSS][ROWS_UP];
    const float step_m = 2 * HALF_HEIGHT_M / ROWS_UP;
    for (size_t x = 0; x < COLUMNS_ACROSS; x++)
        for (size_t y = 0; y < ROWS_UP; y++)
            heat[x][y] = plainness(room, (float[]){((float)x + 0.5F) * step_m - HALF_WIDTH_M,
                                                   ((float)y + 0.5F) * step_m - HALF_HEIGHT_M, MOUTH_M});
    const struct series series[] = {
        {MARK_LINE, COLOUR_RED, WALL_POINTS, outline->walls_x, outline->walls_y, .key = "walls"},
        {MARK_LINE, COLOUR_INK, CIRCLE_POINTS, outline->circle_x, outline->circle_y, .key = "the sweep"},
    };
    plot_draw(page, &(struct plot){
                        .title = "Where a talker can be found",
                        .caption = "From above, with the microphone in the middle. The lighter a place, the plainer "
                                   "the walls' echoes from it.",
                        .same_scale = true,
                        .x = {.label = "metres towards 0°", .low = -HALF_WIDTH_M, .high = HALF_WIDTH_M},
                        .y = {.label = "metres towards 90°", .low = -HALF_HEIGHT_M, .high = HALF_HEIGHT_M},
                        .shade = {.label = "standard deviations", .low = 0, .high = 14},
                        .heat = matrix_view((float *)heat, COLUMNS_ACROSS, ROWS_UP),
                        .series = series,
                        .series_count = COUNT_OF(series),
                    });
}

static void draw_mirrors(struct page *page, const struct echo_room *room, const struct outline *outline)
{
    float x[ECHO_MOST_MIRRORS], y[ECHO_MOST_MIRRORS];
    for (size_t m = 0; m < room->mirror_count; m++)
        x[m] = room->mirrors[m].place_m[0], y[m] = room->mirrors[m].place_m[1];
    const struct series series[] = {
        {MARK_LINE, COLOUR_RED, WALL_POINTS, outline->walls_x, outline->walls_y, .key = "walls"},
        {MARK_DOTS, COLOUR_BLUE, room->mirror_count, x, y, .key = "mirrors"},
    };
    plot_draw(
        page,
        &(struct plot){
            .title = "The microphone's mirror images",
            .caption =
                "Each echo arrives as if at a microphone that stood here. Floor and ceiling stack several at each dot.",
            .same_scale = true,
            .x = {.label = "metres towards 0°"},
            .y = {.label = "metres towards 90°"},
            .series = series,
            .series_count = COUNT_OF(series),
        });
}

static void list_walls(struct page *page, const struct echo_room *room)
{
    page_table_begin(page, (const char *[]){"Surface", "From the microphone", "Towards", NULL});
    for (size_t w = 0; w < room->wall_count; w++) {
        const float *wall_m = room->walls_m[w];
        page_table_row(page);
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
    struct outline outline;
    trace(room, &outline);
    page_heading(page, "The room that pinna heard");
    page_paragraph(page,
                   "These surfaces were found from the sweep's echoes alone, and the loudspeaker's circle proved to "
                   "have a radius of %.2f m. If the walls are not where yours are, sweep again in smaller steps.",
                   room->circle.radius_m);
    draw_reach(page, room, &outline);
    draw_mirrors(page, room, &outline);
    list_walls(page, room);
}
