#include "report/calibration.h"

#include "core/angle.h"
#include "core/model/calibration.h"
#include "report/plot.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DISTANCE_STEPS = 360, NO_ROW = CALIBRATION_MOST_TABLE_ROWS, WEAKEST = 5 };

/* An arc is drawn in one piece, even where it crosses the end of the labels' range. A circle with a hole is no arc. */
static struct axis azimuth_axis(const struct calibration *calibration)
{
    const struct calibration_header *header = calibration->header;
    struct axis axis = {"azimuth",
                        AXIS_DEGREES,
                        header->lowest_label_deg,
                        .high = header->lowest_label_deg + 360,
                        .wraps = verdict_is_arc(calibration),
                        .wrap_from_deg = header->lowest_label_deg};
    if (!verdict_is_arc(calibration))
        return axis;
    const double first_deg = calibration->clouds[0].azimuth_deg;
    const double last_deg = angle_from(first_deg, calibration->clouds[header->sizes.clouds - 1].azimuth_deg);
    const double margin_deg = fmin(header->step_deg, 360 - (last_deg - first_deg)) / 2,
                 turn_deg = last_deg > 360 ? 360 : 0;
    axis.low = first_deg - margin_deg - turn_deg;
    axis.high = last_deg + margin_deg - turn_deg;
    return axis;
}

/* NO_ROW where nothing was recorded within about a step. */
static size_t nearest_table_row(const struct calibration *calibration, double azimuth_deg)
{
    const struct calibration_sizes sizes = calibration->header->sizes;
    size_t nearest = NO_ROW;
    double least_deg = calibration->header->step_deg * ceil((double)sizes.clouds / sizes.table_rows);
    for (size_t row = 0; row < sizes.table_rows; row++) {
        const double off_deg =
            fabs(angle_turn(azimuth_deg, calibration->clouds[row * sizes.clouds / sizes.table_rows].azimuth_deg));
        if (off_deg < least_deg) {
            least_deg = off_deg;
            nearest = row;
        }
    }
    return nearest;
}

static double azimuth_on(const struct axis *axis, const struct calibration_cloud *cloud)
{
    return angle_from(axis->low, cloud->azimuth_deg);
}

static size_t count_pivots(const struct calibration *calibration)
{
    size_t pivots = 0;
    for (size_t i = 0; i < calibration->header->sizes.clouds; i++)
        pivots += !isnan(calibration->clouds[i].label_deg);
    return pivots;
}

/* Each is given twice, since it may lie across the axis's ends. */
static struct series shade_gaps(const struct calibration *calibration)
{
    const struct axis azimuth = azimuth_axis(calibration);
    struct series gaps = {MARK_BANDS, COLOUR_ORANGE, .key = "not covered"};
    for (size_t i = 0; i < calibration->header->sizes.clouds - verdict_is_arc(calibration); i++)
        for (int turn_deg = 0; turn_deg <= 360 && coverage_gap_kind(calibration, i) != GAP_USUAL; turn_deg += 360) {
            const double from_deg = azimuth_on(&azimuth, &calibration->clouds[i]) - turn_deg;
            series_add(&gaps, from_deg, NAN, NULL);
            series_add(&gaps, from_deg + coverage_gap_deg(calibration, i), NAN, NULL);
        }
    return gaps;
}

static void draw_map(struct page *page, const struct calibration *calibration)
{
    const struct axis azimuth = azimuth_axis(calibration);
    const size_t count = calibration->header->sizes.clouds;
    const bool all_pivots = count_pivots(calibration) == count; /* rings on all would only hide the colours */
    struct plot map = {"Embedding",
                       "Each dot is a cloud, placed by its first two diffusion coordinates. A full circle gives a ring "
                       "and an arc a bow; gaps show where the sweep is thin.",
                       .same_scale = true,
                       .x = {.label = "first coordinate"},
                       .y = {.label = "second coordinate"},
                       .shade = azimuth,
                       .palette = azimuth.wraps ? PALETTE_RAMP : PALETTE_WHEEL,
                       .series = {{MARK_DOTS, COLOUR_BLUE, .key = all_pivots ? "every cloud is a pivot" : NULL},
                                  {MARK_RINGS, COLOUR_INK, .key = "pivot"}}};
    struct plot along = {"Coordinate against azimuth",
                         calibration->header->closed
                             ? "Round a circle, the two coordinates are waves a quarter of a turn apart."
                             : "From one end of the sweep to the other, the first coordinate only rises or only falls.",
                         .x = azimuth, .y = {.label = "coordinate"},
                         .series = {{MARK_DOTS, COLOUR_GREY, .key = "second"},
                                    {MARK_DOTS, COLOUR_BLUE, .key = "first"},
                                    {MARK_RINGS, COLOUR_INK, .key = "pivot"},
                                    shade_gaps(calibration)}};
    for (const struct calibration_cloud *cloud = calibration->clouds; cloud < calibration->clouds + count; cloud++) {
        const char *name = calibration_text(calibration, cloud->name);
        const double azimuth_deg = azimuth_on(&azimuth, cloud), first = cloud->coordinates[0],
                     second = cloud->coordinates[1];
        series_add_shaded(&map.series[0], first, second, azimuth_deg, name);
        series_add(&along.series[0], azimuth_deg, second, name);
        series_add(&along.series[1], azimuth_deg, first, name);
        if (!all_pivots && !isnan(cloud->label_deg)) {
            series_add(&map.series[1], first, second, name);
            series_add(&along.series[2], azimuth_deg, first, name);
        }
    }
    plot_draw(page, &map);
    plot_draw(page, &along);
}

static void draw_errors(struct page *page, const struct calibration *calibration)
{
    const struct calibration_cloud *clouds = calibration->clouds, *end = clouds + calibration->header->sizes.clouds;
    struct plot plot = {"Cross-validated error",
                        "One take of each cloud, located by a model that was made without it. Leaving out its whole "
                        "cloud doubles the step, so that errors in use mostly lie between the two.",
                        .wide = true,
                        .x = azimuth_axis(calibration),
                        .y = {"error", .kind = AXIS_DEGREES},
                        .series = {{MARK_BARS, COLOUR_GREY, .key = "its whole cloud left out"},
                                   {MARK_DOTS, COLOUR_BLUE, .key = "only the take left out"},
                                   {MARK_RINGS, COLOUR_RED, .key = "no answer"},
                                   shade_gaps(calibration)}};
    float largest_deg = 0.01F;
    for (const struct calibration_cloud *cloud = clouds; cloud < end; cloud++) {
        largest_deg = fmaxf(largest_deg, isfinite(cloud->take_error_deg) ? cloud->take_error_deg : 0);
        largest_deg = fmaxf(largest_deg, isfinite(cloud->cloud_error_deg) ? cloud->cloud_error_deg : 0);
    }
    for (const struct calibration_cloud *cloud = clouds; cloud < end; cloud++) {
        const char *name = calibration_text(calibration, cloud->name);
        series_add(&plot.series[0], azimuth_on(&plot.x, cloud), cloud->cloud_error_deg, name);
        series_add(&plot.series[1], azimuth_on(&plot.x, cloud), cloud->take_error_deg, name);
        if (isinf(calibration_cloud_error_deg(cloud)))
            series_add(&plot.series[2], azimuth_on(&plot.x, cloud), 1.15F * largest_deg, name);
    }
    plot_draw(page, &plot);
}

static void draw_distances(struct page *page, const struct calibration *calibration)
{
    const struct matrix table = calibration->distance_table;
    const struct axis azimuth = azimuth_axis(calibration);
    struct plot plot = {"Distances between clouds",
                        "Takes from one place are about 1 apart. A dark line off the diagonal marks directions that "
                        "sound alike, and a bright cross a cloud that is unlike all others.",
                        .x = azimuth,
                        .y = azimuth,
                        .shade = {"Mahalanobis distance", .low = INFINITY},
                        .heat = matrix_new(&page->pool, DISTANCE_STEPS, DISTANCE_STEPS)};
    if (page->pool.failed)
        return;
    for (size_t row = 0; row < table.rows; row++)
        for (size_t col = 0; col < row; col++) { /* the diagonal's zeros would take most of the colours */
            plot.shade.low = fmin(plot.shade.low, matrix_row(table, row)[col]);
            plot.shade.high = fmax(plot.shade.high, matrix_row(table, row)[col]);
        }
    size_t rows[DISTANCE_STEPS];
    const double step_deg = (azimuth.high - azimuth.low) / DISTANCE_STEPS;
    for (size_t i = 0; i < DISTANCE_STEPS; i++)
        rows[i] = nearest_table_row(calibration, azimuth.low + ((double)i + 0.25) * step_deg);
    for (size_t i = 0; i < DISTANCE_STEPS; i++)
        for (size_t j = 0; j < DISTANCE_STEPS; j++)
            matrix_row(plot.heat, i)[j] =
                rows[i] == NO_ROW || rows[j] == NO_ROW ? NAN : matrix_row(table, rows[i])[rows[j]];
    plot_draw(page, &plot);
}

static void draw_look_alikes(struct page *page, const struct calibration *calibration)
{
    enum { NEARBY_ROWS = 3 };
    const struct calibration_header *header = calibration->header;
    const struct matrix table = calibration->distance_table;
    struct plot plot = {
        "Most alike cloud",
        "Mirror images in a symmetric room come close. Where clouds from elsewhere lie well below the "
        "nearby ones, a noisy recording is likelier to be ambiguous.",
        .x = azimuth_axis(calibration), .y = {.label = "Mahalanobis distance"},
        .series = {{MARK_DOTS, COLOUR_ORANGE, .key = "elsewhere"}, {MARK_DOTS, COLOUR_BLUE, .key = "nearby"}}};
    for (size_t row = 0; row < table.rows; row++) {
        float nearby = INFINITY, elsewhere = INFINITY;
        for (size_t col = 0; col < table.rows; col++) {
            const size_t apart = MAX(row, col) - MIN(row, col);
            float *least =
                apart <= NEARBY_ROWS || (header->closed && table.rows - apart <= NEARBY_ROWS) ? &nearby : &elsewhere;
            *least = fminf(*least, apart ? matrix_row(table, row)[col] : INFINITY);
        }
        const double azimuth_deg = azimuth_on(&plot.x, &calibration->clouds[row * header->sizes.clouds / table.rows]);
        series_add(&plot.series[0], azimuth_deg, elsewhere, NULL);
        series_add(&plot.series[1], azimuth_deg, nearby, NULL);
    }
    plot_draw(page, &plot);
}

static void draw_eigenvalues(struct page *page, const struct calibration_header *header)
{
    const size_t count = MIN(MAP_COORDINATES, header->sizes.clouds - 1);
    struct plot plot = {"Eigenvalues",
                        "How far each lies below 1. Those of a full circle come in equal pairs, and those of an arc "
                        "grow as 1, 4, 9 and so on.",
                        .x = {"coordinate", AXIS_COUNT, 0.4, .high = (double)count + 0.6},
                        .y = {.label = "1 − eigenvalue"}, .series = {{MARK_BARS, .colour = COLOUR_BLUE}}};
    for (size_t j = 0; j < count; j++)
        series_add(&plot.series[0], (double)j + 1, 1 - header->eigenvalues[j], NULL);
    plot_draw(page, &plot);
}

static void draw_scale(struct page *page, const struct scale_curve *curve)
{
    struct plot plot = {
        "Log-sum curve",
        "On the left each cloud is alone; on the right all its neighbours weigh the same. The kernel's "
        "scale should lie on the slope between.",
        .x = {"kernel scale", .kind = AXIS_LOG}, .y = {"sum of all weights", .kind = AXIS_LOG},
        .series = {{MARK_LINE, .colour = COLOUR_BLUE}, {MARK_UPRIGHTS, COLOUR_RED, .key = "chosen scale"}}};
    for (size_t i = 0; i < SCALE_CURVE_POINTS; i++)
        series_add(&plot.series[0], expf(curve->log_scale[i]), expf(curve->log_sum[i]), NULL);
    series_add(&plot.series[1], curve->scale, NAN, NULL);
    plot_draw(page, &plot);
}

static void write_facts(struct page *page, const struct calibration *calibration, size_t takes)
{
    const struct calibration_header *header = calibration->header;
    const struct cue_trials *trials = calibration_trials(calibration);
    double covered_deg = 0;
    for (size_t i = 0; i < header->sizes.clouds; i++)
        covered_deg += coverage_gap_kind(calibration, i) == GAP_USUAL ? coverage_gap_deg(calibration, i) : 0;
    page_fact(page, "covered", "%.0f°", covered_deg);
    if (!header->closed)
        page_fact(page, "arc", "%.0f° to %.0f°", calibration->clouds[0].azimuth_deg,
                  calibration->clouds[header->sizes.clouds - 1].azimuth_deg);
    page_fact(page, "step", "%.3g°", header->step_deg);
    page_fact(page, "takes", "%zu", takes);
    page_fact(page, "clouds", "%u", header->sizes.clouds);
    page_fact(page, "pivots", "%zu", count_pivots(calibration));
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

static void write_map(struct page *page, const struct calibration *calibration)
{
    const uint32_t links = calibration->header->labelled_links;
    page_heading(page, "The map");
    if (links == 0)
        page_paragraph(page, "The map was made from the recordings alone. The labels only name its places.");
    else
        page_paragraph(page,
                       "Labels joined %u of the links between the %u clouds, which their sound did not. So far as they "
                       "did, the map does not confirm them.",
                       links, calibration->header->sizes.clouds);
    draw_map(page, calibration);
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
        page_table_name(page, calibration_text(calibration, weakest[i]->name));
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
    for (size_t i = 0; i < calibration->header->sizes.suspects; i++)
        page_table_name(page, calibration_text(calibration, calibration->suspects[i].sentence));
    page_table_end(page);
}

static void write_body(struct page *page, const struct model *model, const struct model_origin *origin)
{
    const struct calibration *calibration = &model->calibration;
    if (origin->outdated) {
        page_verdict_begin(page, TONE_DOUBTFUL, "The takes have changed since this model was trained");
        page_paragraph(page, "This page is about the model as it was. Run 'pinna train' to bring it up to date.");
        page_verdict_end(page);
    }
    verdict_write(page, model, origin->sweeps_to_join);
    write_facts(page, calibration, origin->takes);
    write_cues(page, model);
    write_map(page, calibration);
    if (calibration_headline(calibration)->asked) {
        page_heading(page, "Accuracy");
        page_paragraph(page, "These are the errors of the %s cue.", model->cues[calibration->header->leading_cue].name);
        draw_errors(page, calibration);
        write_weakest(page, calibration);
    }
    if (model_part(model, "array").size)
        array_report_section(page, model);
    echo_report_section(page, model);
    page_heading(page, "Behind the map");
    if (calibration->distance_table.rows) {
        draw_distances(page, calibration);
        draw_look_alikes(page, calibration);
    }
    draw_eigenvalues(page, calibration->header);
    if (calibration->header->circles)
        draw_scale(page, &calibration->header->scale_curve);
    write_suspects(page, calibration);
}

bool calibration_report_write(const struct model *model, const char *store_path, const struct model_origin *origin,
                              const char *path, struct error *err)
{
    if (!calibration_has_degrees(&model->calibration))
        return error_set(err, CALIBRATION_WITHOUT_DEGREES ", and nothing to report on; 'pinna export --map' writes it");
    char subtitle[NAME_MAX + 400];
    snprintf(subtitle, sizeof subtitle, "Model %" PRId64 " of %s, trained on %s UTC%s%s", model->id,
             basename(store_path), origin->trained, *origin->microphone ? " for the microphone " : "",
             origin->microphone);
    struct page page;
    if (!page_begin(&page, path, "Calibration report", subtitle, err))
        return false;
    write_body(&page, model, origin);
    return page_finish(&page, err);
}
