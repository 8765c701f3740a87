/* The part of a calibration report that draws the room as the echo cue heard it, from above. */
#include "report/calibration.h"

#include "core/angle.h"
#include "core/echo/room.h"
#include "report/plot.h"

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
