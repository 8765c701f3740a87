#include "report/calibration.h"

#include "report/calibration_plots.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { WEAKEST = 5 };

static void write_facts(struct page *page, const struct calibration_plots *plots)
{
    const struct calibration *calibration = plots->calibration;
    const struct calibration_header *header = calibration->header;
    size_t takes = 0;
    for (size_t i = 0; i < plots->count; i++)
        takes += calibration->clouds[i].takes;
    if (header->closed)
        page_fact(page, "covered", "360°");
    else
        page_fact(page, "covered", "%.0f° to %.0f°", calibration->clouds[0].azimuth_deg,
                  calibration->clouds[plots->count - 1].azimuth_deg);
    page_fact(page, "step", "%.2g°", header->step_deg);
    page_fact(page, "takes", "%zu", takes);
    page_fact(page, "clouds", "%zu", plots->count);
    page_fact(page, "pivots", "%zu", plots->pivots);
    page_fact(page, "median error", "%.2f°", calibration_trials(calibration)->takes_left_out.median_error_deg);
    page_fact(page, "level of a take", "%.0f dBFS", header->take_level_dbfs);
}

static void write_error_cell(struct page *page, double error_deg)
{
    if (isfinite(error_deg))
        page_table_cell(page, "%.2f°", error_deg);
    else
        page_table_cell(page, "%s", isnan(error_deg) ? "not tried" : "no answer");
}

static void write_weakest(struct page *page, const struct calibration *calibration)
{
    const struct calibration_cloud *weakest[WEAKEST];
    page_table_begin(page,
                     (const char *[]){"Weakest cloud", "Azimuth", "Takes", "Take left out", "Cloud left out", NULL});
    for (size_t i = 0, count = calibration_weakest_clouds(calibration, weakest, WEAKEST); i < count; i++) {
        page_table_row(page);
        page_table_cell(page, "%s", calibration_text(calibration, weakest[i]->name));
        page_table_cell(page, "%.1f°", weakest[i]->azimuth_deg);
        page_table_cell(page, "%u", weakest[i]->takes);
        write_error_cell(page, weakest[i]->take_error_deg);
        write_error_cell(page, weakest[i]->cloud_error_deg);
    }
    page_table_end(page);
}

static void write_suspects(struct page *page, const struct calibration *calibration)
{
    page_heading(page, "Suspect takes and pivots");
    if (calibration->header->sizes.suspects == 0) {
        page_paragraph(page, "None was found.");
        return;
    }
    page_table_begin(page, (const char *[]){"Finding", NULL});
    for (size_t i = 0; i < calibration->header->sizes.suspects; i++) {
        page_table_row(page);
        page_table_cell(page, "%s", calibration_text(calibration, calibration->suspects[i].sentence));
    }
    page_table_end(page);
}

static void write_body(struct page *page, const struct calibration_plots *plots)
{
    verdict_write(page, plots->calibration);
    write_facts(page, plots);
    page_heading(page, "The map");
    calibration_plots_map(page, plots);
    page_heading(page, "Accuracy");
    calibration_plots_errors(page, plots);
    write_weakest(page, plots->calibration);
    page_heading(page, "Behind the map");
    calibration_plots_distances(page, plots);
    calibration_plots_look_alikes(page, plots);
    calibration_plots_eigenvalues(page, plots->calibration);
    calibration_plots_scale(page, plots->calibration);
    write_suspects(page, plots->calibration);
}

bool calibration_report_write(const struct model *model, const char *store_path, const char *path, struct error *err)
{
    char subtitle[NAME_MAX + 64];
    snprintf(subtitle, sizeof subtitle, "Model %" PRId64 " of %s", model->id, basename(store_path));
    struct pool pool = {0};
    struct calibration_plots plots;
    struct page page;
    const bool begun = calibration_plots_prepare(&pool, &model->calibration, &plots, err) &&
                       page_begin(&page, path, "Calibration report", subtitle, err);
    if (begun)
        write_body(&page, &plots);
    pool_release(&pool);
    return begun && page_finish(&page, err);
}
