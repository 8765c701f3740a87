#include "report/embedding.h"

#include "core/embed/embedding.h"
#include "report/plot.h"

#include <math.h>

enum { SHOWN_COORDINATES = 4, MOST_NAMED = 2000, NAME_BYTES = 24 };

/* The first coordinates of some points, a column each. */
struct dots {
    size_t count;
    float *coordinate[SHOWN_COORDINATES];
};

struct embedding_view {
    const struct embedding_report *report;
    size_t dimensions;
    struct dots shown, behind;
    float *rows, *clouds; /* of each shown point, from 1; clouds is NULL if there are none */
    const char **names;   /* NULL if they are too many */
};

static struct dots dots_of(struct pool *pool, const struct embedding_view *view, struct matrix psi)
{
    const struct embedding *embedding = view->report->embedding;
    struct dots dots = {psi.rows, {NULL}};
    for (size_t j = 0; j < view->dimensions; j++) {
        dots.coordinate[j] = POOL_NEW(pool, float, psi.rows);
        if (dots.coordinate[j])
            diffusion_coordinates(embedding->map.values + j, embedding->config.time, matrix_cols(psi, j, 1),
                                  matrix_view(dots.coordinate[j], psi.rows, 1));
    }
    return dots;
}

static bool prepare(struct pool *pool, struct embedding_view *view, struct error *err)
{
    const struct embedding_report *report = view->report;
    const struct point_set *set = report->points;
    const size_t count = report->psi.rows, named = count <= MOST_NAMED ? count : 0;
    view->dimensions = MIN(report->psi.cols, SHOWN_COORDINATES);
    view->shown = dots_of(pool, view, report->psi);
    view->behind = report->extended ? dots_of(pool, view, report->embedding->map.vectors) : (struct dots){0};
    view->rows = POOL_NEW(pool, float, count);
    view->clouds = set->cloud_count > 1 ? POOL_NEW(pool, float, count) : NULL;
    view->names = named ? POOL_NEW(pool, const char *, named) : NULL;
    char *texts = pool_new(pool, named, NAME_BYTES);
    if (!pool_ok(pool, err))
        return false;
    for (size_t row = point_set_rows(set); row-- > 0;) /* so that a point that is repeated gets its first row */
        view->rows[point_set_point_of(set, row)] = (float)row + 1;
    for (size_t i = 0; view->clouds && i < count; i++)
        view->clouds[i] = (float)set->cloud[i] + 1;
    for (size_t i = 0; i < named; i++) {
        snprintf(texts + i * NAME_BYTES, NAME_BYTES, "row %.0f", view->rows[i]);
        view->names[i] = texts + i * NAME_BYTES;
    }
    return true;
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

static void draw_pair(struct page *page, const struct embedding_view *view, size_t x, size_t y, const char *title,
                      const char *caption)
{
    static const char *const labels[SHOWN_COORDINATES] = {"first (psi1)", "second (psi2)", "third (psi3)",
                                                          "fourth (psi4)"};
    const bool extended = view->report->extended;
    if (y >= view->dimensions)
        return;
    const struct series series[] = {{MARK_DOTS, COLOUR_GREY, view->behind.count, view->behind.coordinate[x],
                                     view->behind.coordinate[y], .key = "the map's own points"},
                                    {MARK_DOTS, COLOUR_BLUE, view->shown.count, view->shown.coordinate[x],
                                     view->shown.coordinate[y],
                                     extended       ? NULL
                                     : view->clouds ? view->clouds
                                                    : view->rows,
                                     view->names, extended ? "new points" : NULL}};
    const char *shade = extended ? NULL : view->clouds ? "cloud, in the table's order" : "row of the table";
    plot_draw(page,
              &(struct plot){title, caption, .x = {.label = labels[x]}, .y = {.label = labels[y]},
                             .shade = {shade, .kind = AXIS_COUNT}, .series = series, .series_count = COUNT_OF(series)});
}

static void draw_order(struct page *page, const struct embedding_view *view)
{
    const struct series series = {
        MARK_DOTS, COLOUR_BLUE, view->shown.count, view->rows, view->shown.coordinate[0], .names = view->names};
    plot_draw(page, &(struct plot){"The first coordinate along the table",
                                   "If the rows are in order of time, this is how the main hidden variable moved.",
                                   .x = {"row", .kind = AXIS_COUNT}, .y = {.label = "first (psi1)"}, .series = &series,
                                   .series_count = 1});
}

static void draw_spectrum(struct page *page, const struct embedding *embedding)
{
    enum { MOST = 30 };
    float numbers[MOST], times[MOST];
    const size_t count = MIN(embedding->map.vectors.cols, MOST);
    for (size_t j = 0; j < count; j++) {
        numbers[j] = (float)j + 1;
        times[j] = (float)diffusion_relaxation_time(embedding->map.values[j]);
    }
    const struct series series[] = {{MARK_BARS, COLOUR_BLUE, count, numbers, times, .key = NULL},
                                    {MARK_UPRIGHTS, COLOUR_RED, 1, &(float){(float)embedding->gap + 0.5F},
                                     .key = "the largest drop, or spectral gap"}};
    plot_draw(page,
              &(struct plot){"How much each coordinate matters",
                             "Imagine stepping at random from each point to a neighbour. A bar is how many steps it "
                             "takes to lose track of that coordinate. Those before the largest drop give the shape.",
                             .x = {"coordinate", AXIS_COUNT, 0.4, .high = (double)count + 0.6}, .y = {.label = "steps"},
                             .series = series, .series_count = COUNT_OF(series)});
}

static bool write_page(const struct embedding_view *view, const char *path, struct error *err)
{
    struct page page;
    if (!page_begin(&page, path, "Diffusion map", view->report->table_name, err))
        return false;
    write_result(&page, view->report->embedding);
    draw_facts(&page, view->report);
    draw_pair(&page, view, 0, 1, "The first two coordinates",
              "Each dot is a point. A closed curve gives a ring, an open one a bow, and clusters give corners.");
    draw_spectrum(&page, view->report->embedding);
    draw_pair(&page, view, 0, 2, "The first and the third",
              "If the dots lie on a curve, the third coordinate only repeats the first. If they fill an area, it adds "
              "something.");
    draw_pair(&page, view, 2, 3, "The third and the fourth",
              "Finer detail. Loops and waves here mostly repeat the first two.");
    draw_order(&page, view);
    return page_finish(&page, err);
}

bool embedding_report_write(const struct embedding_report *report, const char *path, struct error *err)
{
    struct pool pool = {0};
    struct embedding_view view = {.report = report};
    const bool written = prepare(&pool, &view, err) && write_page(&view, path, err);
    pool_release(&pool);
    return written;
}
