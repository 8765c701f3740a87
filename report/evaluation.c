#include "report/evaluation.h"

#include "core/quantile.h"
#include "report/plot.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const uint32_t CUE_COLOURS[] = {COLOUR_BLUE, COLOUR_GREEN, COLOUR_PURPLE, COLOUR_ORANGE};
static const double LEAST_SHOWN_DEG = 0.01; /* on a logarithmic axis */
enum { MOST_STEPS = 400, MOST_UNANSWERED_ROWS = 20 };

_Static_assert((int)PLOT_MOST_SERIES > (int)MODEL_MOST_CUES, "a plot has a series for each cue, and one more");

static struct series series_of_cue(const struct evaluation *evaluation, size_t cue, enum mark mark)
{
    return (struct series){mark, CUE_COLOURS[cue % COUNT_OF(CUE_COLOURS)], .key = evaluation->cues[cue].cue};
}

/* Among those that answered; their count if there is no answer. */
static size_t cue_index(const struct evaluation *evaluation, const struct outcome *outcome)
{
    size_t cue = 0;
    while (cue < evaluation->cue_count && !(outcome->cue && strcmp(outcome->cue, evaluation->cues[cue].cue) == 0))
        cue++;
    return cue;
}

static double shown_error_deg(const struct outcome *outcome)
{
    return fmax(fabs(outcome->error_deg), LEAST_SHOWN_DEG);
}

/* Valid until the page is finished. */
static const char *name_on(struct page *page, const struct outcome *outcome)
{
    char room[OUTCOME_NAME_BYTES];
    return pool_copy_text(&page->pool, outcome_name(outcome, room));
}

static void draw_by_azimuth(struct page *page, const struct evaluation *evaluation)
{
    struct plot plot = {"Error against azimuth",
                        "Each dot is a sound. Errors on one side of zero throughout mean that the labels and the "
                        "calibration do not share their zero.",
                        .wide = true,
                        .x = {"labelled azimuth", .kind = AXIS_DEGREES},
                        .y = {.label = "found minus labelled, in degrees"},
                        .series = {{MARK_RINGS, COLOUR_RED, .key = "no answer"}}};
    for (size_t cue = 0; cue < evaluation->cue_count; cue++)
        plot.series[cue + 1] = series_of_cue(evaluation, cue, MARK_DOTS);
    for (const struct outcome *outcome = evaluation->outcomes; outcome < evaluation->outcomes + evaluation->count;
         outcome++)
        series_add(&plot.series[outcome->cue ? cue_index(evaluation, outcome) + 1 : 0], outcome->row->azimuth_deg,
                   outcome->cue ? outcome->error_deg : 0, name_on(page, outcome));
    plot_draw(page, &plot);
}

static void draw_spread(struct page *page, const struct evaluation *evaluation)
{
    struct plot plot = {"How large the errors are", "The share of a cue's answers that are within a given error.",
                        .x = {"error in degrees", .kind = AXIS_LOG}, .y = {"percent of the answers", .high = 100}};
    double *errors_deg = POOL_NEW(&page->pool, double, evaluation->count);
    for (size_t cue = 0; errors_deg && cue < evaluation->cue_count; cue++) {
        size_t count = 0;
        for (size_t i = 0; i < evaluation->count; i++)
            if (cue_index(evaluation, &evaluation->outcomes[i]) == cue)
                errors_deg[count++] = shown_error_deg(&evaluation->outcomes[i]);
        quantile(errors_deg, count, 1); /* which sorts them */
        plot.series[cue] = series_of_cue(evaluation, cue, MARK_LINE);
        for (size_t step = 0, steps = MIN(count, MOST_STEPS); step < steps; step++) {
            const size_t before = step * count / steps, within = (step + 1) * count / steps;
            series_add(&plot.series[cue], errors_deg[within - 1], 100. * (double)before / (double)count, NULL);
            series_add(&plot.series[cue], errors_deg[within - 1], 100. * (double)within / (double)count, NULL);
        }
    }
    plot_draw(page, &plot);
}

static void draw_sigma(struct page *page, const struct evaluation *evaluation)
{
    struct plot plot = {"Error against sigma", "Where sigma is honest, about 19 dots in 20 lie below the line.",
                        .x = {"sigma in degrees", .kind = AXIS_LOG}, .y = {"error in degrees", .kind = AXIS_LOG}};
    for (size_t cue = 0; cue < evaluation->cue_count; cue++)
        plot.series[cue] = series_of_cue(evaluation, cue, MARK_DOTS);
    double from_deg = INFINITY, to_deg = 0;
    for (const struct outcome *outcome = evaluation->outcomes; outcome < evaluation->outcomes + evaluation->count;
         outcome++)
        if (outcome->cue) {
            series_add(&plot.series[cue_index(evaluation, outcome)], outcome->sigma_deg, shown_error_deg(outcome),
                       name_on(page, outcome));
            from_deg = fmin(from_deg, outcome->sigma_deg / 1.5);
            to_deg = fmax(to_deg, outcome->sigma_deg * 1.5);
        }
    struct series *line = &plot.series[evaluation->cue_count];
    *line = (struct series){MARK_LINE, COLOUR_INK, .key = "2 sigma"};
    series_add(line, from_deg, 2 * from_deg, NULL);
    series_add(line, to_deg, 2 * to_deg, NULL);
    plot_draw(page, &plot);
}

static void write_facts(struct page *page, const struct evaluation *evaluation)
{
    const struct score *all = &evaluation->all;
    char wrong[48];
    snprintf(wrong, sizeof wrong, "off by more than %.3g°", evaluation->tolerance_deg);
    page_fact(page, "answered", "%zu of %zu", all->answered, evaluation->count);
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
        page_table_cell(page, "%s", score->cue);
        page_table_cell(page, "%zu", score->answered);
        page_table_cell(page, "%zu", score->wrong);
        page_table_cell(page, "%.2f°", score->median_deg);
        page_table_cell(page, "%.2f°", score->p90_deg);
        page_table_cell(page, "%.0f%%", 100 * score->within_2_sigma);
    }
    page_table_end(page);
}

static void write_worst(struct page *page, const struct evaluation *evaluation)
{
    page_heading(page, "The worst answers");
    page_table_begin(page, (const char *[]){"Sound", "Label", "Found", "Error", "Sigma", "Cue", NULL});
    for (size_t i = 0; i < evaluation->worst_count; i++) {
        const struct outcome *outcome = evaluation->worst[i];
        page_table_name(page, name_on(page, outcome));
        page_table_cell(page, "%.2f°", outcome->row->azimuth_deg);
        page_table_cell(page, "%.2f°", outcome->found_deg);
        page_table_cell(page, "%+.2f°", outcome->error_deg);
        page_table_cell(page, "%.2f°", outcome->sigma_deg);
        page_table_cell(page, "%s", outcome->cue);
    }
    page_table_end(page);
}

static void write_unanswered(struct page *page, const struct outcome *outcomes, size_t count)
{
    page_heading(page, "Without an answer");
    page_table_begin(page, (const char *[]){"Sound", "Label", "Status", "Cause", NULL});
    size_t shown = 0;
    for (const struct outcome *outcome = outcomes; shown < MIN(count, MOST_UNANSWERED_ROWS); outcome++)
        if (!outcome->cue) {
            page_table_name(page, name_on(page, outcome));
            page_table_cell(page, "%.2f°", outcome->row->azimuth_deg);
            page_table_cell(page, "%s", estimate_status_name(outcome->status));
            page_table_name(page, outcome->message);
            shown++;
        }
    page_table_end(page);
    if (shown < count)
        page_paragraph(page, "These are the first %zu of %zu. With --json, pinna evaluate lists them all.", shown,
                       count);
}

bool evaluation_report_write(const struct evaluation *evaluation, const char *manifest_name, const char *path,
                             struct error *err)
{
    char subtitle[NAME_MAX + 64];
    snprintf(subtitle, sizeof subtitle, "Model %" PRId64 " on %s", evaluation->model_id, basename(manifest_name));
    struct page page;
    if (!page_begin(&page, path, "Evaluation", subtitle, err))
        return false;
    write_facts(&page, evaluation);
    if (evaluation->all.answered) {
        write_cues(&page, evaluation);
        page_heading(&page, "The errors");
        draw_by_azimuth(&page, evaluation);
        draw_spread(&page, evaluation);
        draw_sigma(&page, evaluation);
        write_worst(&page, evaluation);
    }
    if (evaluation->all.answered < evaluation->count)
        write_unanswered(&page, evaluation->outcomes, evaluation->count - evaluation->all.answered);
    return page_finish(&page, err);
}
