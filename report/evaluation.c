#include "report/evaluation.h"

#include "core/quantile.h"
#include "report/plot.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const uint32_t CUE_COLOURS[] = {COLOUR_BLUE, COLOUR_GREEN, COLOUR_PURPLE, COLOUR_ORANGE};
static const float LEAST_SHOWN_DEG = 0.01F; /* on a logarithmic axis */
enum { MOST_STEPS = 400, MOST_UNANSWERED_ROWS = 20 };

/* The sounds of one cue, or those without an answer. */
struct plot_series {
    const char *key;
    uint32_t colour;
    size_t count;
    const char **names;
    float *label_deg, *error_deg, *size_deg, *sigma_deg;
    float curve_deg[2 * MOST_STEPS], curve_percent[2 * MOST_STEPS]; /* the foot and the top of each step */
};

struct plots {
    struct plot_series cues[MODEL_MOST_CUES], unanswered;
    size_t cue_count;
};

static bool fill_columns(struct pool *pool, struct outcomes outcomes, const char *cue, struct plot_series *columns,
                         struct error *err)
{
    float **arrays[] = {&columns->label_deg, &columns->error_deg, &columns->size_deg, &columns->sigma_deg};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(pool, float, outcomes.count);
    columns->names = POOL_NEW(pool, const char *, outcomes.count);
    double *sizes_deg = POOL_NEW(pool, double, outcomes.count);
    if (!pool_ok(pool, err))
        return false;
    for (const struct outcome *outcome = outcomes.items; outcome < outcomes.items + outcomes.count; outcome++) {
        if (cue && outcome->cue ? strcmp(cue, outcome->cue) != 0 : cue != outcome->cue)
            continue;
        char room[OUTCOME_NAME_BYTES];
        const size_t i = columns->count++;
        columns->names[i] = pool_copy_text(pool, outcome_name(outcome, room));
        columns->label_deg[i] = (float)outcome->row->azimuth_deg;
        columns->error_deg[i] = cue ? (float)outcome->error_deg : 0;
        sizes_deg[i] = columns->size_deg[i] = fmaxf(fabsf(columns->error_deg[i]), LEAST_SHOWN_DEG);
        columns->sigma_deg[i] = (float)outcome->sigma_deg;
    }
    quantile(sizes_deg, columns->count, 1); /* which sorts them */
    for (size_t step = 0, steps = MIN(columns->count, MOST_STEPS); step < steps; step++) {
        const size_t before = step * columns->count / steps, within = (step + 1) * columns->count / steps;
        columns->curve_deg[2 * step] = columns->curve_deg[2 * step + 1] = (float)sizes_deg[within - 1];
        columns->curve_percent[2 * step] = 100.F * (float)before / (float)columns->count;
        columns->curve_percent[2 * step + 1] = 100.F * (float)within / (float)columns->count;
    }
    return pool_ok(pool, err);
}

static bool prepare(struct pool *pool, const struct evaluation *evaluation, struct plots *plots, struct error *err)
{
    *plots = (struct plots){.unanswered = {"no answer", .colour = COLOUR_RED}, .cue_count = evaluation->cue_count};
    for (size_t i = 0; i < plots->cue_count; i++) {
        plots->cues[i] =
            (struct plot_series){.key = evaluation->cues[i].cue, .colour = CUE_COLOURS[i % COUNT_OF(CUE_COLOURS)]};
        if (!fill_columns(pool, evaluation->outcomes, plots->cues[i].key, &plots->cues[i], err))
            return false;
    }
    return fill_columns(pool, evaluation->outcomes, NULL, &plots->unanswered, err);
}

static struct series marks_of(enum mark mark, const struct plot_series *columns, const float *x, const float *y)
{
    return (struct series){mark,
                           columns->colour,
                           columns->count,
                           x,
                           y,
                           .names = columns->names,
                           .key = columns->count ? columns->key : NULL};
}

static void draw_by_azimuth(struct page *page, const struct plots *plots)
{
    const struct plot_series *unanswered = &plots->unanswered;
    struct series series[MODEL_MOST_CUES + 1] = {
        marks_of(MARK_RINGS, unanswered, unanswered->label_deg, unanswered->error_deg)};
    for (size_t i = 0; i < plots->cue_count; i++)
        series[i + 1] = marks_of(MARK_DOTS, &plots->cues[i], plots->cues[i].label_deg, plots->cues[i].error_deg);
    plot_draw(page,
              &(struct plot){"Error against azimuth",
                             "Each dot is a sound. Errors on one side of zero throughout mean that the labels and "
                             "the calibration do not share their zero.",
                             .wide = true, .x = {"labelled azimuth", .kind = AXIS_DEGREES},
                             .y = {.label = "found minus labelled, in degrees"}, .series = series,
                             .series_count = plots->cue_count + 1});
}

static void draw_spread(struct page *page, const struct plots *plots)
{
    struct series series[MODEL_MOST_CUES];
    for (size_t i = 0; i < plots->cue_count; i++)
        series[i] = (struct series){MARK_LINE,
                                    plots->cues[i].colour,
                                    2 * MIN(plots->cues[i].count, MOST_STEPS),
                                    plots->cues[i].curve_deg,
                                    plots->cues[i].curve_percent,
                                    .key = plots->cues[i].key};
    plot_draw(page,
              &(struct plot){"How large the errors are", "The share of a cue's answers that are within a given error.",
                             .x = {"error in degrees", .kind = AXIS_LOG},
                             .y = {"percent of the answers", AXIS_LINEAR, .high = 100}, .series = series,
                             .series_count = plots->cue_count});
}

static void draw_sigma(struct page *page, const struct plots *plots)
{
    struct series series[MODEL_MOST_CUES + 1];
    float ends_deg[] = {INFINITY, 0};
    for (size_t i = 0; i < plots->cue_count; i++) {
        const struct plot_series *cue = &plots->cues[i];
        series[i] = marks_of(MARK_DOTS, cue, cue->sigma_deg, cue->size_deg);
        for (size_t k = 0; k < cue->count; k++) {
            ends_deg[0] = fminf(ends_deg[0], cue->sigma_deg[k] / 1.5F);
            ends_deg[1] = fmaxf(ends_deg[1], cue->sigma_deg[k] * 1.5F);
        }
    }
    series[plots->cue_count] = (struct series){
        MARK_LINE, COLOUR_INK, 2, ends_deg, (float[]){2 * ends_deg[0], 2 * ends_deg[1]}, .key = "2 sigma"};
    plot_draw(page,
              &(struct plot){"Error against sigma", "Where sigma is honest, about 19 dots in 20 lie below the line.",
                             .x = {"sigma in degrees", .kind = AXIS_LOG}, .y = {"error in degrees", .kind = AXIS_LOG},
                             .series = series, .series_count = plots->cue_count + 1});
}

static void write_facts(struct page *page, const struct evaluation *evaluation)
{
    const struct score *all = &evaluation->all;
    char wrong[48];
    snprintf(wrong, sizeof wrong, "off by more than %.3g°", evaluation->tolerance_deg);
    page_fact(page, "answered", "%zu of %zu", all->answered, evaluation->outcomes.count);
    if (!all->answered)
        return;
    page_fact(page, wrong, "%zu", all->wrong);
    page_fact(page, "median error", "%.2f°", all->median_deg);
    page_fact(page, "90th percentile", "%.2f°", all->p90_deg);
    page_fact(page, "are within 2 sigma", "%.0f%%", 100 * all->within_2_sigma);
}

static void write_cues(struct page *page, const struct evaluation *evaluation)
{
    page_heading(page, "By cue");
    page_table_begin(page, (const char *[]){"Cue", "Answers", "Wrong", "Median", "90th perc.", "In 2 sigma", NULL});
    for (const struct score *score = evaluation->cues; score < evaluation->cues + evaluation->cue_count; score++) {
        page_table_row(page);
        page_table_cell(page, "%s", score->cue);
        page_table_cell(page, "%zu", score->answered);
        page_table_cell(page, "%zu", score->wrong);
        page_table_cell(page, "%.2f°", score->median_deg);
        page_table_cell(page, "%.2f°", score->p90_deg);
        page_table_cell(page, "%.0f%%", 100 * score->within_2_sigma);
    }
    page_table_end(page);
}

static void begin_row(struct page *page, const struct outcome *outcome)
{
    char room[OUTCOME_NAME_BYTES];
    page_table_row(page);
    page_table_name(page, outcome_name(outcome, room));
    page_table_cell(page, "%.2f°", outcome->row->azimuth_deg);
}

static void write_worst(struct page *page, const struct evaluation *evaluation)
{
    page_heading(page, "The worst answers");
    page_table_begin(page, (const char *[]){"Sound", "Label", "Found", "Error", "Sigma", "Cue", NULL});
    for (size_t i = 0; i < evaluation->worst_count; i++) {
        const struct outcome *outcome = evaluation->worst[i];
        begin_row(page, outcome);
        page_table_cell(page, "%.2f°", outcome->found_deg);
        page_table_cell(page, "%+.2f°", outcome->error_deg);
        page_table_cell(page, "%.2f°", outcome->sigma_deg);
        page_table_cell(page, "%s", outcome->cue);
    }
    page_table_end(page);
}

static void write_unanswered(struct page *page, struct outcomes outcomes, size_t count)
{
    page_heading(page, "Without an answer");
    page_table_begin(page, (const char *[]){"Sound", "Label", "Status", "Cause", NULL});
    size_t shown = 0;
    for (const struct outcome *outcome = outcomes.items; shown < MIN(count, MOST_UNANSWERED_ROWS); outcome++)
        if (!outcome->cue) {
            begin_row(page, outcome);
            page_table_cell(page, "%s", estimate_status_name(outcome->status));
            page_table_name(page, outcome->message ? outcome->message : "");
            shown++;
        }
    page_table_end(page);
    if (shown < count)
        page_paragraph(page, "These are the first %zu of %zu. With --json, pinna evaluate lists them all.", shown,
                       count);
}

static void write_body(struct page *page, const struct evaluation *evaluation, const struct plots *plots)
{
    write_facts(page, evaluation);
    if (evaluation->all.answered) {
        write_cues(page, evaluation);
        page_heading(page, "The errors");
        draw_by_azimuth(page, plots);
        draw_spread(page, plots);
        draw_sigma(page, plots);
        write_worst(page, evaluation);
    }
    if (plots->unanswered.count)
        write_unanswered(page, evaluation->outcomes, plots->unanswered.count);
}

bool evaluation_report_write(const struct evaluation *evaluation, const char *manifest_name, const char *path,
                             struct error *err)
{
    char subtitle[NAME_MAX + 64];
    snprintf(subtitle, sizeof subtitle, "Model %" PRId64 " on %s", evaluation->model_id, basename(manifest_name));
    struct pool pool = {0};
    struct plots plots;
    struct page page;
    const bool begun = prepare(&pool, evaluation, &plots, err) && page_begin(&page, path, "Evaluation", subtitle, err);
    if (begun)
        write_body(&page, evaluation, &plots);
    pool_release(&pool);
    return begun && page_finish(&page, err);
}
