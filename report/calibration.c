#include "report/calibration.h"

#include "core/model/coverage.h"
#include "report/array_section.h"
#include "report/calibration_plots.h"
#include "report/echo_section.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { WEAKEST = 5 };

/* The cues that have more to show than their row in the table. */
static const struct section {
    const char *cue;
    void (*write)(struct page *page, const struct model *model);
} SECTIONS[] = {{"array", array_report_section}, {"echo", echo_report_section}, {NULL, NULL}};

static void write_facts(struct page *page, const struct calibration_plots *plots, size_t takes)
{
    const struct calibration *calibration = plots->calibration;
    const struct calibration_header *header = calibration->header;
    const struct cue_trials *trials = calibration_trials(calibration);
    double covered_deg = 0;
    for (size_t i = 0; i < plots->count; i++)
        covered_deg += coverage_gap_kind(calibration, i) == GAP_USUAL ? coverage_gap_deg(calibration, i) : 0;
    page_fact(page, "covered", "%.0f°", covered_deg);
    if (!header->closed)
        page_fact(page, "arc", "%.0f° to %.0f°", calibration->clouds[0].azimuth_deg,
                  calibration->clouds[plots->count - 1].azimuth_deg);
    page_fact(page, "step", "%.2g°", header->step_deg);
    page_fact(page, "takes", "%zu", takes);
    page_fact(page, "clouds", "%zu", plots->count);
    page_fact(page, "pivots", "%zu", plots->pivots);
    if (trials->clouds_left_out.asked)
        page_fact(page, "answered at a left-out angle", "%.0f%%",
                  100. * trials->clouds_left_out.answered / trials->clouds_left_out.asked);
    if (trials->clouds_left_out.answered)
        page_fact(page, "median error there", "%.2f°", trials->clouds_left_out.median_error_deg);
    if (calibration_widest_sigma_deg(calibration) > 0)
        page_fact(page, "uncertainty of the clouds' places", "%.2g°", calibration_widest_sigma_deg(calibration));
    page_fact(page, "level of a take", "%.0f dBFS", header->take_level_dbfs);
}

static void write_cues(struct page *page, const struct model *model)
{
    page_heading(page, "What it can locate");
    for (size_t i = 0; i < model->cue_count; i++) {
        const struct model_cue *cue = &model->cues[i];
        page_paragraph(page, "The %s cue is %s. %s", cue->name, cue->part.size ? "on" : "off", cue->note);
    }
    if (model->calibration.header->circles > 1)
        page_paragraph(page, "The clouds lie on %u circles. The plots show the one that has the most.",
                       model->calibration.header->circles);
}

static void write_map(struct page *page, const struct calibration_plots *plots)
{
    const uint32_t links = plots->calibration->header->labelled_links;
    page_heading(page, "The map");
    if (links == 0)
        page_paragraph(page, "The map was made from the recordings alone. The labels only name its places.");
    else
        page_paragraph(
            page,
            "Labels joined %u of the links between the %zu clouds, which their sound did not. So far as they "
            "did, the map does not confirm them.",
            links, plots->count);
    calibration_plots_map(page, plots);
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

static void write_body(struct page *page, const struct model *model, const struct report_source *source,
                       const struct calibration_plots *plots)
{
    const struct calibration *calibration = &model->calibration;
    if (source->outdated) {
        page_verdict_begin(page, TONE_DOUBTFUL, "The takes have changed since this model was trained");
        page_paragraph(page, "This page is about the model as it was. Run 'pinna train' to bring it up to date.");
        page_verdict_end(page);
    }
    verdict_write(page, model);
    write_facts(page, plots, source->takes);
    write_cues(page, model);
    write_map(page, plots);
    if (calibration_headline(calibration)->asked) {
        page_heading(page, "Accuracy");
        page_paragraph(page, "These are the errors of the %s cue.", model->cues[calibration->header->leading_cue].name);
        calibration_plots_errors(page, plots);
        write_weakest(page, calibration);
    }
    for (const struct section *section = SECTIONS; section->cue; section++)
        if (model_part(model, section->cue).size)
            section->write(page, model);
    page_heading(page, "Behind the map");
    if (calibration->distance_table.rows) {
        calibration_plots_distances(page, plots);
        calibration_plots_look_alikes(page, plots);
    }
    calibration_plots_eigenvalues(page, calibration);
    if (calibration->header->circles)
        calibration_plots_scale(page, calibration);
    write_suspects(page, calibration);
}

bool calibration_report_write(const struct model *model, const struct report_source *source, const char *path,
                              struct error *err)
{
    char subtitle[NAME_MAX + 400];
    snprintf(subtitle, sizeof subtitle, "Model %" PRId64 " of %s, trained on %s UTC%s%s", model->id,
             basename(source->store_path), source->trained, *source->microphone ? " for the microphone " : "",
             source->microphone);
    struct pool pool = {0};
    struct calibration_plots plots;
    struct page page;
    const bool begun = calibration_plots_prepare(&pool, &model->calibration, &plots, err) &&
                       page_begin(&page, path, "Calibration report", subtitle, err);
    if (begun)
        write_body(&page, model, source, &plots);
    pool_release(&pool);
    return begun && page_finish(&page, err);
}
