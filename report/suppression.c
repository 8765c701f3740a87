#include "report/suppression.h"

#include "core/vector.h"
#include "report/plot.h"

#include <math.h>

enum { MOST_COLUMNS = 1250, RANGE_DB = 60 };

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

static void draw_verdict(struct page *page, const struct portrait *portrait, const struct event_tally *tally)
{
    page_verdict_begin(page, TONE_GOOD,
                       tally->transients ? "Transients were turned down" : "No transient was turned down");
    const double shown_s = (double)portrait->frames / portrait->format.rate_hz;
    if (portrait->format.channels == 1)
        page_paragraph(page, "The plots show the first %.1f s.", shown_s);
    else
        page_paragraph(page, "The plots show the first %.1f s of channel %d, counted from 0.", shown_s,
                       portrait->channel);
    page_verdict_end(page);
    page_fact(page, "Length", "%.1f s", (double)tally->frames / portrait->format.rate_hz);
    page_fact(page, "Transients", "%zu", tally->transients);
    page_fact(page, "Clusters", "%zu", tally->kinds);
}

static void draw_spectrograms(struct page *page, const struct portrait *portrait, const struct matrix levels_db[2],
                              float top_db)
{
    const struct framing framing = framing_for(portrait->format.rate_hz);
    const double top_khz = 1e-3 * framing.rate_hz * (double)(framing.model_bins - 1) / (double)framing.window;
    page_heading(page, "Spectrograms");
    for (size_t i = 0; i < 2; i++)
        plot_draw(page, &(struct plot){.title = i ? "After" : "Before",
                                       .wide = true,
                                       .x = {"Time (s)", .high = (double)MAX(portrait->frames, 1) / framing.rate_hz},
                                       .y = {"Frequency (kHz)", .high = top_khz},
                                       .shade = {"Level (dB)", .low = top_db - RANGE_DB, .high = top_db},
                                       .heat = levels_db[i]});
}

static void draw_events(struct page *page, const struct portrait_events *events)
{
    page_heading(page, "Transients");
    plot_draw(page,
              &(struct plot){
                  "Diffusion map", "A dot for each transient. Those that sound alike lie together.",
                  .x = {.label = "First diffusion coordinate"}, .y = {.label = "Second diffusion coordinate"},
                  .series = &(struct series){MARK_DOTS, COLOUR_RED, events->count, events->x, events->y, .key = NULL},
                  .series_count = 1});
    plot_draw(page, &(struct plot){"Shares", "How much of the loudness at its peak each transient made up.",
                                   .x = {.label = "Time (s)"}, .y = {.label = "Share", .high = 1},
                                   .series = &(struct series){MARK_DOTS, COLOUR_RED, events->count, events->time_s,
                                                              events->share, .key = NULL},
                                   .series_count = 1});
}

static bool write_page(struct pool *pool, const char *path, const char *input_name, const struct portrait *portrait,
                       const struct event_tally *tally, struct error *err)
{
    const struct framing framing = framing_for(portrait->format.rate_hz);
    const size_t windows = portrait->frames / framing.hop + 1, columns = MIN(windows, MOST_COLUMNS);
    const struct matrix levels_db[2] = {matrix_new(pool, columns, framing.model_bins),
                                        matrix_new(pool, columns, framing.model_bins)};
    float *power = POOL_NEW(pool, float, framing.bins);
    struct stft *stft = pool_ok(pool, err) ? framing_stft(framing.window, err) : NULL;
    if (!stft)
        return false;
    const float top_db = make_spectrogram(stft, portrait->before, windows, framing.hop, power, levels_db[0]);
    make_spectrogram(stft, portrait->after, windows, framing.hop, power, levels_db[1]);
    stft_destroy(stft);
    struct page page;
    if (!page_begin(&page, path, "Transient suppression", input_name, err))
        return false;
    draw_verdict(&page, portrait, tally);
    draw_spectrograms(&page, portrait, levels_db, top_db);
    if (portrait->events[portrait->channel].count)
        draw_events(&page, &portrait->events[portrait->channel]);
    return page_finish(&page, err);
}

bool suppression_report(const char *path, const char *input_name, const struct portrait *portrait,
                        const struct event_tally *tally, struct error *err)
{
    struct pool pool = {0};
    const bool written = write_page(&pool, path, input_name, portrait, tally, err);
    pool_release(&pool);
    return written;
}
