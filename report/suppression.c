#include "report/suppression.h"

#include "core/vector.h"
#include "report/plot.h"

#include <math.h>

enum { MOST_COLUMNS = 1250, RANGE_DB = 60 };

/* In dB, and returns the highest. A row holds the greatest of its windows, so that no click falls between two. */
static float make_spectrogram(struct stft *stft, const float *samples, size_t windows, size_t hop, float *power,
                              struct matrix levels_db)
{
    float highest = -INFINITY;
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

static void draw_verdict(struct page *page, const struct portrait *portrait, const struct tally *tally)
{
    page_verdict_begin(page, TONE_GOOD,
                       tally->events ? "Transients and stationary noise were removed"
                                     : "Only stationary noise was removed");
    page_paragraph(page, "The plots show the first %.1f s of the first channel.",
                   (double)portrait->frames / portrait->format.rate_hz);
    page_verdict_end(page);
    page_fact(page, "Length", "%.1f s", (double)tally->frames / portrait->format.rate_hz);
    page_fact(page, "Transients", "%zu", tally->events);
    page_fact(page, "Clusters", "%zu", tally->kinds);
    if (!isnan(well_spill(tally->wells.transient)))
        page_fact(page, "Chance of a miss", "%.1f%%", 100 * well_spill(tally->wells.transient));
    if (!isnan(well_spill(tally->wells.speech)))
        page_fact(page, "Chance of a false alarm", "%.1f%%", 100 * well_spill(tally->wells.speech));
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

static void draw_onsets(struct page *page, const struct portrait_onsets *speech,
                        const struct portrait_onsets *transients)
{
    const float barrier = 0;
    struct series series[] = {
        {MARK_DOTS, COLOUR_BLUE, speech->count, speech->x, speech->y, .key = "Kept"},
        {MARK_DOTS, COLOUR_RED, transients->count, transients->x, transients->y, .key = "Transient"},
        {MARK_LEVELS, COLOUR_GREY, 1, .y = &barrier}};
    page_heading(page, "Onsets");
    plot_draw(page,
              &(struct plot){"Diffusion map",
                             "A dot for each frame in which the sound rises suddenly. Transients repeat, and so lie "
                             "together. These are the two coordinates that part them best from the rest.",
                             .x = {.label = "Diffusion coordinate"}, .y = {.label = "Another"}, .series = series,
                             .series_count = 2});
    for (size_t i = 0; i < 2; i++) {
        series[i].x = (i ? transients : speech)->time_s;
        series[i].y = (i ? transients : speech)->log_odds;
    }
    plot_draw(page,
              &(struct plot){"Indicator", "Each onset's own evidence, joined with that of its neighbours in the map.",
                             .x = {.label = "Time (s)"}, .y = {.label = "Log odds of a transient"}, .series = series,
                             .series_count = 3});
}

static bool write_page(struct pool *pool, const char *path, const char *input_name, const struct portrait *portrait,
                       const struct tally *tally, struct error *err)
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
    if (portrait->speech.count + portrait->transients.count)
        draw_onsets(&page, &portrait->speech, &portrait->transients);
    return page_finish(&page, err);
}

bool suppression_report(const char *path, const char *input_name, const struct portrait *portrait,
                        const struct tally *tally, struct error *err)
{
    struct pool pool = {0};
    const bool written = write_page(&pool, path, input_name, portrait, tally, err);
    pool_release(&pool);
    return written;
}
