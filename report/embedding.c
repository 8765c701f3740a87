#include "report/embedding.h"

#include "core/embed/embedding.h"
#include "report/plot.h"

#include <math.h>

enum { MOST_NAMED = 2000, NAME_BYTES = 24, MOST_BARS = 30 };

static const char *const LABELS[] = {"first (psi1)", "second (psi2)", "third (psi3)", "fourth (psi4)"};

/* Where a point first stands in the table. */
struct table_place {
    size_t row; /* from 1 */
    char *name; /* NULL if there are too many to name */
};

static void find_places(struct pool *pool, const struct point_set *set, struct table_place *places)
{
    for (size_t row = point_set_rows(set); row > 0; row--)
        places[point_set_point_of(set, row - 1)].row = row;
    for (size_t i = 0; set->points.rows <= MOST_NAMED && i < set->points.rows; i++)
        if ((places[i].name = POOL_NEW(pool, char, NAME_BYTES)))
            snprintf(places[i].name, NAME_BYTES, "row %zu", places[i].row);
}

static float coordinate(const struct embedding *embedding, struct matrix psi, size_t point, size_t j)
{
    float value;
    diffusion_coordinates(embedding->map.values + j, embedding->config.time,
                          matrix_view(matrix_row(psi, point) + j, 1, 1), matrix_view(&value, 1, 1));
    return value;
}

/* A curve gives a drop of 4 in the relaxation time, and a square sheet one of 2. */
static void write_result(struct page *page, const struct embedding *embedding)
{
    static const char *const shapes[] = {"lie along one open curve, or fall into two groups",
                                         "lie along a closed loop or on a sheet, or fall into three groups",
                                         "fill a shape of several dimensions, or fall into several groups"};
    const size_t gap = embedding->gap;
    const double *values = embedding->map.values;
    const bool clear = gap < embedding->map.vectors.cols && diffusion_relaxation_time(values[gap - 1]) + 1 >
                                                                1.8 * (diffusion_relaxation_time(values[gap]) + 1);
    char headline[64];
    snprintf(headline, sizeof headline, "%zu coordinate%s the shape", gap, gap == 1 ? " gives" : "s give");
    page_paragraph(
        page,
        "Each row of the table is a point. pinna gave every point a few new coordinates, so that points which are "
        "linked by many short steps through similar ones lie close together.");
    page_verdict_begin(page, clear ? TONE_GOOD : TONE_DOUBTFUL, clear ? headline : "No simple shape stands out");
    if (clear)
        page_paragraph(page, "This is typical of points that %s. The later coordinates add only detail.",
                       shapes[MIN(gap, COUNT_OF(shapes)) - 1]);
    else
        page_paragraph(
            page,
            "The later coordinates matter almost as much as the first, so the plots show only part of the picture.");
    page_verdict_end(page);
}

static void draw_facts(struct page *page, const struct embedding_report *report)
{
    const struct embedding *embedding = report->embedding;
    page_fact(page, "points", "%zu", point_set_rows(&embedding->space.set));
    if (report->extended)
        page_fact(page, "new points", "%zu", report->psi.rows);
    page_fact(page, "columns", "%zu", embedding->space.set.points.cols);
    page_fact(page, "neighbours linked to each", "%zu", embedding->config.neighbours);
    page_fact(page, "measure of distance", "%s", report->metric);
    page_fact(page, "squared length of a step (--scale)", "%.4g", report->scale);
    page_fact(page, "steps taken (--time)", "%.6g", embedding->config.time);
}

static void draw_pair(struct page *page, const struct embedding_report *report, const struct table_place *places,
                      size_t x, size_t y, const char *title, const char *caption)
{
    const struct embedding *map = report->embedding;
    const struct matrix own = map->map.vectors, psi = report->psi;
    const bool by_cloud = report->points->cloud_count > 1;
    const char *shade = report->extended ? NULL : by_cloud ? "cloud, in the table's order" : "row of the table";
    if (y >= psi.cols)
        return;
    struct plot plot = {title,
                        caption,
                        .x = {.label = LABELS[x]},
                        .y = {.label = LABELS[y]},
                        .shade = {shade, .kind = AXIS_COUNT},
                        .series = {{MARK_DOTS, COLOUR_GREY, .key = "the map's own points"},
                                   {MARK_DOTS, COLOUR_BLUE, .key = report->extended ? "new points" : NULL}}};
    for (size_t i = 0; report->extended && i < own.rows; i++)
        series_add(&plot.series[0], coordinate(map, own, i, x), coordinate(map, own, i, y), NULL);
    for (size_t i = 0; i < psi.rows; i++) {
        const size_t number = by_cloud ? (size_t)report->points->cloud[i] + 1 : places[i].row;
        series_add_shaded(&plot.series[1], coordinate(map, psi, i, x), coordinate(map, psi, i, y),
                          shade ? (double)number : NAN, places[i].name);
    }
    plot_draw(page, &plot);
}

static void draw_order(struct page *page, const struct embedding_report *report, const struct table_place *places)
{
    struct plot plot = {"The first coordinate along the table",
                        "If the rows are in order of time, this is how the main hidden variable moved.",
                        .x = {"row", .kind = AXIS_COUNT}, .y = {.label = LABELS[0]},
                        .series = {{MARK_DOTS, .colour = COLOUR_BLUE}}};
    for (size_t i = 0; i < report->psi.rows; i++)
        series_add(&plot.series[0], (double)places[i].row, coordinate(report->embedding, report->psi, i, 0),
                   places[i].name);
    plot_draw(page, &plot);
}

static void draw_spectrum(struct page *page, const struct embedding *embedding)
{
    const size_t count = MIN(embedding->map.vectors.cols, MOST_BARS);
    struct plot plot = {"How much each coordinate matters",
                        "Imagine stepping at random from each point to a neighbour. A bar is how many steps it takes "
                        "to lose track of that coordinate. Those before the largest drop give the shape.",
                        .x = {"coordinate", AXIS_COUNT, 0.4, .high = (double)count + 0.6}, .y = {.label = "steps"},
                        .series = {{MARK_BARS, .colour = COLOUR_BLUE},
                                   {MARK_UPRIGHTS, COLOUR_RED, .key = "the largest drop, or spectral gap"}}};
    for (size_t j = 0; j < count; j++)
        series_add(&plot.series[0], (double)j + 1, diffusion_relaxation_time(embedding->map.values[j]), NULL);
    series_add(&plot.series[1], (double)embedding->gap + 0.5, NAN, NULL);
    plot_draw(page, &plot);
}

bool embedding_report_write(const struct embedding_report *report, const char *path, struct error *err)
{
    struct page page;
    if (!page_begin(&page, path, "Diffusion map", report->table_name, err))
        return false;
    struct table_place *places = POOL_NEW(&page.pool, struct table_place, report->psi.rows);
    if (!places)
        return page_finish(&page, err);
    find_places(&page.pool, report->points, places);
    write_result(&page, report->embedding);
    draw_facts(&page, report);
    draw_pair(&page, report, places, 0, 1, "The first two coordinates",
              "Each dot is a point. A closed curve gives a ring, an open one a bow, and clusters give corners.");
    draw_spectrum(&page, report->embedding);
    draw_pair(&page, report, places, 0, 2, "The first and the third",
              "If the dots lie on a curve, the third coordinate only repeats the first. If they fill an area, it adds "
              "something.");
    draw_pair(&page, report, places, 2, 3, "The third and the fourth",
              "Finer detail. Loops and waves here mostly repeat the first two.");
    draw_order(&page, report, places);
    return page_finish(&page, err);
}
