#include "report/suppression.h"

#include "core/quantile.h"
#include "core/vector.h"
#include "report/plot.h"

#include <math.h>

enum { MOST_COLUMNS = 1250, RANGE_DB = 60, VISIBLE_DB = 3 };

/* Read from the pictures themselves, so that the words agree with them. */
struct drops {
    size_t transients;                         /* that the pictures show */
    double transient_db, usual_db, largest_db; /* the median at those, and the median and the largest of all moments */
};

/* In dB, and returns the highest. A row holds the greatest of its windows, so that no click falls between two. */
static float make_spectrogram(struct stft *stft, const float *samples, size_t windows, size_t hop, float *power,
                              struct matrix levels_db)
{
    float highest = 10 * log10f(LEAST_POWER) + RANGE_DB; /* so that silence is dark */
    for (size_t w = 0; w < windows; w++) {
        float *row = matrix_row(levels_db, w * levels_db.rows / windows);
        stft_power(stft, samples + w * hop, power);
        for (size_t k = 0; k < levels_db.cols; k++)
            row[k] = larger(row[k], power[k]);
    }
    for (size_t i = 0; i < levels_db.rows * levels_db.cols; i++) {
        levels_db.data[i] = 10 * log10f(levels_db.data[i] + LEAST_POWER);
        highest = larger(highest, levels_db.data[i]);
    }
    return highest;
}

/* By how much darker the picture is at a moment, over the frequencies that showed before. */
static double drop_db(const struct matrix levels_db[2], size_t row, float floor_db)
{
    double sum = 0, count = 0;
    for (size_t k = 0; k < levels_db->cols; k++) {
        const float before = matrix_row(levels_db[0], row)[k];
        sum += before > floor_db ? before - larger(matrix_row(levels_db[1], row)[k], floor_db) : 0;
        count += before > floor_db;
    }
    return sum / fmax(count, 1);
}

/* A transient's drop is the largest of the few moments after its start. values has room for every moment and event. */
static struct drops measure_drops(const struct portrait *portrait, const struct matrix levels_db[2], float floor_db,
                                  double *values)
{
    const struct portrait_events *events = &portrait->events[portrait->channel];
    const double rows_per_s = (double)levels_db->rows * portrait->format.rate_hz / (double)MAX(portrait->frames, 1);
    struct drops drops = {0};
    for (size_t row = 0; row < levels_db->rows; row++)
        values[row] = drop_db(levels_db, row, floor_db);
    double *at_events = values + levels_db->rows;
    for (size_t i = 0; i < events->count; i++) {
        const size_t first = (size_t)(events->time_s[i] * rows_per_s);
        for (size_t row = first; row < MIN(first + 3, levels_db->rows); row++)
            at_events[drops.transients] = fmax(at_events[drops.transients], values[row]);
        drops.transients += first < levels_db->rows;
    }
    drops.transient_db = quantile(at_events, drops.transients, 0.5);
    drops.usual_db = quantile(values, levels_db->rows, 0.5);
    drops.largest_db = quantile(values, levels_db->rows, 1);
    return drops;
}

static void write_result(struct page *page, const struct portrait *portrait, const struct event_tally *tally,
                         struct drops drops)
{
    const bool removed = drops.transient_db >= VISIBLE_DB, changed = drops.largest_db >= VISIBLE_DB;
    const double shown_s = (double)portrait->frames / portrait->format.rate_hz;
    page_paragraph(
        page,
        "pinna listened for transients, which are short noises such as clicks and knocks, and for steady noise "
        "such as hiss. The pictures and the result are of %s %.1f s.",
        portrait->frames < tally->frames ? "the first" : "all", shown_s);
    page_verdict_begin(page, removed ? TONE_GOOD : TONE_DOUBTFUL,
                       removed   ? "Transients were turned down"
                       : changed ? "Some sound was turned down"
                                 : "Almost nothing was changed");
    if (drops.transients)
        page_paragraph(page, "The pictures show %zu transient%s, typically %.0f dB fainter afterwards.",
                       drops.transients, drops.transients == 1 ? "" : "s", drops.transient_db);
    else
        page_paragraph(page, "No clear transient was found in what the pictures show.");
    page_paragraph(page,
                   "In them a typical moment is %.0f dB fainter, and the most changed one %.0f dB. 10 dB sounds about "
                   "half as loud.",
                   fmax(drops.usual_db, 0), fmax(drops.largest_db, 0));
    page_verdict_end(page);
    page_fact(page, "length", "%.1f s", (double)tally->frames / portrait->format.rate_hz);
    page_fact(page, "transients in the whole sound", "%zu", tally->transients);
    page_fact(page, "kinds of them", "%zu", tally->kinds);
    if (portrait->format.channels > 1)
        page_fact(page, "channel shown, counted from 0", "%d", portrait->channel);
}

static void draw_spectrograms(struct page *page, const struct portrait *portrait, const struct matrix levels_db[2],
                              float top_db)
{
    const struct framing framing = framing_for(portrait->format.rate_hz);
    const double top_khz = 1e-3 * framing.rate_hz * (double)(framing.model_bins - 1) / (double)framing.window;
    static const char *const captions[] = {
        "The sound over time, from low pitch to high; lighter is louder. Speech shows as stacks of wavy lines, a "
        "transient as an upright streak, and hiss as an even haze.",
        "The same in the same colours. Streaks and haze should have faded, and the speech should be as it was."};
    page_heading(page, "The sound");
    for (size_t i = 0; i < 2; i++)
        plot_draw(page, &(struct plot){.title = i ? "After" : "Before",
                                       .caption = captions[i],
                                       .wide = true,
                                       .x = {"seconds", .high = (double)MAX(portrait->frames, 1) / framing.rate_hz},
                                       .y = {"frequency in kHz", .high = top_khz},
                                       .shade = {"level in dB", .low = top_db - RANGE_DB, .high = top_db},
                                       .heat = levels_db[i]});
}

static void draw_events(struct page *page, const struct portrait_events *events)
{
    const struct series dots = {MARK_DOTS, .colour = COLOUR_RED};
    struct plot map = {
        "Which sound alike",
        "A dot for each transient. Those that sound alike lie together, and only their nearness has a meaning.",
        .x = {.label = "first coordinate"}, .y = {.label = "second coordinate"}, .series = {dots}};
    struct plot times = {
        "When, and how prominent",
        "At 1 a transient was all that could be heard at that moment; near 0 it was hidden by other sound.",
        .x = {.label = "seconds"}, .y = {.label = "share of the loudness", .high = 1}, .series = {dots}};
    for (size_t i = 0; i < events->count; i++) {
        series_add(&map.series[0], events->x[i], events->y[i], NULL);
        series_add(&times.series[0], events->time_s[i], events->share[i], NULL);
    }
    page_heading(page, "The transients");
    plot_draw(page, &map);
    plot_draw(page, &times);
}

bool suppression_report(const char *path, const char *input_name, const struct portrait *portrait,
                        const struct event_tally *tally, struct error *err)
{
    struct page page;
    if (!page_begin(&page, path, "Transient suppression", input_name, err))
        return false;
    const struct portrait_events *events = &portrait->events[portrait->channel];
    const struct framing framing = framing_for(portrait->format.rate_hz);
    const size_t windows = portrait->frames / framing.hop + 1, columns = MIN(windows, MOST_COLUMNS);
    const struct matrix levels_db[2] = {matrix_new(&page.pool, columns, framing.model_bins),
                                        matrix_new(&page.pool, columns, framing.model_bins)};
    float *power = POOL_NEW(&page.pool, float, framing.bins);
    double *values = POOL_NEW(&page.pool, double, columns + events->count);
    struct stft *stft = framing_stft(&page.pool, framing.window);
    if (!pool_ok(&page.pool, err))
        return page_finish(&page, err);
    const float top_db = make_spectrogram(stft, portrait->before, windows, framing.hop, power, levels_db[0]);
    make_spectrogram(stft, portrait->after, windows, framing.hop, power, levels_db[1]);
    write_result(&page, portrait, tally, measure_drops(portrait, levels_db, top_db - RANGE_DB, values));
    draw_spectrograms(&page, portrait, levels_db, top_db);
    if (events->count)
        draw_events(&page, events);
    return page_finish(&page, err);
}
