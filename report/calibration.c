#include "report/calibration.h"

#include "core/angle.h"
#include "core/model/calibration.h"
#include "report/plot.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DISTANCE_STEPS = 360, NO_ROW = CALIBRATION_MOST_TABLE_ROWS };

enum { WEAKEST = 5 };

/* The cues that have more to show than their row in the table. */
static const struct section {
    const char *cue;
    void (*write)(struct page *page, const struct model *model);
} SECTIONS[] = {{"array", array_report_section}, {"echo", echo_report_section}, {NULL, NULL}};

/* The model's clouds as columns of numbers. */
struct calibration_plots {
    const struct calibration *calibration;
    size_t count, pivots;
    struct axis azimuth;
    const char **names;
    float *azimuths_deg;   /* on that axis */
    float *first, *second; /* diffusion coordinates */
    float *pivots_first;   /* NaN unless the cloud is a pivot */
    float *take_errors_deg, *cloud_errors_deg;
    float *unanswered; /* a height above all errors, or NaN if the cloud's takes were answered */
    struct series gaps;
    struct matrix distances; /* at even steps of azimuth */
};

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

static void spread_distances(const struct calibration_plots *plots)
{
    size_t rows[DISTANCE_STEPS];
    const double step_deg = (plots->azimuth.high - plots->azimuth.low) / DISTANCE_STEPS;
    for (size_t i = 0; i < DISTANCE_STEPS; i++)
        rows[i] = nearest_table_row(plots->calibration, plots->azimuth.low + ((double)i + 0.25) * step_deg);
    for (size_t i = 0; i < plots->distances.rows; i++)
        for (size_t j = 0; j < DISTANCE_STEPS; j++)
            matrix_row(plots->distances, i)[j] = rows[i] == NO_ROW || rows[j] == NO_ROW
                                                     ? NAN
                                                     : matrix_row(plots->calibration->distance_table, rows[i])[rows[j]];
}

static void fill_columns(struct calibration_plots *plots)
{
    float largest_deg = 0.01F;
    for (size_t i = 0; i < plots->count; i++) {
        const struct calibration_cloud *cloud = &plots->calibration->clouds[i];
        plots->names[i] = calibration_text(plots->calibration, cloud->name);
        plots->azimuths_deg[i] = (float)angle_from(plots->azimuth.low, cloud->azimuth_deg);
        plots->first[i] = cloud->coordinates[0];
        plots->second[i] = cloud->coordinates[1];
        plots->pivots += !isnan(cloud->label_deg);
        plots->pivots_first[i] = isnan(cloud->label_deg) ? NAN : cloud->coordinates[0];
        plots->take_errors_deg[i] = cloud->take_error_deg;
        plots->cloud_errors_deg[i] = cloud->cloud_error_deg;
        largest_deg = fmaxf(largest_deg, isfinite(cloud->take_error_deg) ? cloud->take_error_deg : 0);
        largest_deg = fmaxf(largest_deg, isfinite(cloud->cloud_error_deg) ? cloud->cloud_error_deg : 0);
    }
    for (size_t i = 0; i < plots->count; i++)
        plots->unanswered[i] =
            isinf(calibration_cloud_error_deg(&plots->calibration->clouds[i])) ? 1.15F * largest_deg : NAN;
}

/* Each is given twice, since it may lie across the axis's ends. */
static struct series shade_gaps(const struct calibration_plots *plots, float *ends_deg)
{
    size_t count = 0;
    for (size_t i = 0; i < plots->count - verdict_is_arc(plots->calibration); i++)
        for (int turn_deg = 0; turn_deg <= 360 && coverage_gap_kind(plots->calibration, i) != GAP_USUAL;
             turn_deg += 360) {
            ends_deg[count++] = plots->azimuths_deg[i] - (float)turn_deg;
            ends_deg[count++] =
                plots->azimuths_deg[i] - (float)turn_deg + (float)coverage_gap_deg(plots->calibration, i);
        }
    return (struct series){MARK_BANDS, COLOUR_ORANGE, count, ends_deg, .key = "not covered"};
}

static bool prepare_plots(struct pool *pool, const struct calibration *calibration, struct calibration_plots *plots,
                          struct error *err)
{
    const size_t count = calibration->header->sizes.clouds;
    *plots = (struct calibration_plots){
        .calibration = calibration,
        .count = count,
        .azimuth = azimuth_axis(calibration),
        .names = POOL_NEW(pool, const char *, count),
        .distances = matrix_new(pool, calibration->distance_table.rows ? DISTANCE_STEPS : 0, DISTANCE_STEPS),
    };
    float **columns[] = {&plots->azimuths_deg, &plots->first,           &plots->second,
                         &plots->pivots_first, &plots->take_errors_deg, &plots->cloud_errors_deg,
                         &plots->unanswered};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        *columns[i] = POOL_NEW(pool, float, count);
    float *gap_ends_deg = POOL_NEW(pool, float, 4 * count);
    if (!pool_ok(pool, err))
        return false;
    fill_columns(plots);
    plots->gaps = shade_gaps(plots, gap_ends_deg);
    spread_distances(plots);
    return true;
}

static void draw_map(struct page *page, const struct calibration_plots *plots)
{
    const bool closed = plots->calibration->header->closed;
    const size_t ringed =
        plots->pivots < plots->count ? plots->count : 0; /* rings on all would only hide the colours */
    const struct series map[] = {
        {MARK_DOTS, COLOUR_BLUE, plots->count, plots->first, plots->second, plots->azimuths_deg, plots->names,
         ringed ? NULL : "every cloud is a pivot"},
        {MARK_RINGS, COLOUR_INK, ringed, plots->pivots_first, plots->second, .names = plots->names, .key = "pivot"},
    };
    plot_draw(page, &(struct plot){"Embedding",
                                   "Each dot is a cloud, placed by its first two diffusion coordinates. A full circle "
                                   "gives a ring and an arc a bow; gaps show where the sweep is thin.",
                                   .same_scale = true, .x = {.label = "first coordinate"},
                                   .y = {.label = "second coordinate"}, .shade = plots->azimuth,
                                   .palette = plots->azimuth.wraps ? PALETTE_RAMP : PALETTE_WHEEL, .series = map,
                                   .series_count = COUNT_OF(map)});

    const struct series along[] = {
        {MARK_DOTS, COLOUR_GREY, plots->count, plots->azimuths_deg, plots->second, .names = plots->names,
         .key = "second"},
        {MARK_DOTS, COLOUR_BLUE, plots->count, plots->azimuths_deg, plots->first, .names = plots->names,
         .key = "first"},
        {MARK_RINGS, COLOUR_INK, ringed, plots->azimuths_deg, plots->pivots_first, .names = plots->names,
         .key = "pivot"},
        plots->gaps,
    };
    plot_draw(page,
              &(struct plot){
                  "Coordinate against azimuth",
                  closed ? "Round a circle, the two coordinates are waves a quarter of a turn apart."
                         : "From one end of the sweep to the other, the first coordinate only rises or only falls.",
                  .x = plots->azimuth, .y = {.label = "coordinate"}, .series = along, .series_count = COUNT_OF(along)});
}

static void draw_errors(struct page *page, const struct calibration_plots *plots)
{
    const float *x = plots->azimuths_deg;
    const struct series errors[] = {
        {MARK_BARS, COLOUR_GREY, plots->count, x, plots->cloud_errors_deg, .names = plots->names,
         .key = "its whole cloud left out"},
        {MARK_DOTS, COLOUR_BLUE, plots->count, x, plots->take_errors_deg, .names = plots->names,
         .key = "only the take left out"},
        {MARK_RINGS, COLOUR_RED, plots->count, x, plots->unanswered, .names = plots->names, .key = "no answer"},
        plots->gaps,
    };
    plot_draw(page,
              &(struct plot){"Cross-validated error",
                             "One take of each cloud, located by a model that was made without it. Leaving out its "
                             "whole cloud doubles the step, so that errors in use mostly lie between the two.",
                             .wide = true, .x = plots->azimuth, .y = {"error", .kind = AXIS_DEGREES}, .series = errors,
                             .series_count = COUNT_OF(errors)});
}

static void draw_distances(struct page *page, const struct calibration_plots *plots)
{
    /* The diagonal's zeros would take most of the colours. */
    struct axis shade = {"Mahalanobis distance", .low = INFINITY};
    const struct matrix table = plots->calibration->distance_table;
    for (size_t row = 0; row < table.rows; row++)
        for (size_t col = 0; col < row; col++) {
            shade.low = fmin(shade.low, matrix_row(table, row)[col]);
            shade.high = fmax(shade.high, matrix_row(table, row)[col]);
        }
    plot_draw(page,
              &(struct plot){"Distances between clouds",
                             "Takes from one place are about 1 apart. A dark line off the diagonal marks directions "
                             "that sound alike, and a bright cross a cloud that is unlike all others.",
                             .x = plots->azimuth, .y = plots->azimuth, .shade = shade, .heat = plots->distances});
}

static void draw_look_alikes(struct page *page, const struct calibration_plots *plots)
{
    enum { NEARBY_ROWS = 3 };
    const struct matrix table = plots->calibration->distance_table;
    const bool closed = plots->calibration->header->closed;
    float azimuths_deg[CALIBRATION_MOST_TABLE_ROWS], nearby[CALIBRATION_MOST_TABLE_ROWS],
        elsewhere[CALIBRATION_MOST_TABLE_ROWS];
    for (size_t row = 0; row < table.rows; row++) {
        azimuths_deg[row] = plots->azimuths_deg[row * plots->count / table.rows];
        nearby[row] = elsewhere[row] = INFINITY;
        for (size_t col = 0; col < table.rows; col++) {
            const size_t apart = MAX(row, col) - MIN(row, col);
            float *least = apart <= NEARBY_ROWS || (closed && table.rows - apart <= NEARBY_ROWS) ? nearby : elsewhere;
            least[row] = fminf(least[row], apart ? matrix_row(table, row)[col] : INFINITY);
        }
    }
    const struct series series[] = {
        {MARK_DOTS, COLOUR_ORANGE, table.rows, azimuths_deg, elsewhere, .key = "elsewhere"},
        {MARK_DOTS, COLOUR_BLUE, table.rows, azimuths_deg, nearby, .key = "nearby"},
    };
    plot_draw(page, &(struct plot){"Most alike cloud",
                                   "Mirror images in a symmetric room come close. Where clouds from elsewhere lie well "
                                   "below the nearby ones, a noisy recording is likelier to be ambiguous.",
                                   .x = plots->azimuth, .y = {.label = "Mahalanobis distance"}, .series = series,
                                   .series_count = COUNT_OF(series)});
}

static void draw_eigenvalues(struct page *page, const struct calibration *calibration)
{
    float order[MAP_COORDINATES], below_one[MAP_COORDINATES];
    const size_t count = MIN(MAP_COORDINATES, calibration->header->sizes.clouds - 1);
    for (size_t j = 0; j < count; j++) {
        order[j] = (float)j + 1;
        below_one[j] = (float)(1 - calibration->header->eigenvalues[j]);
    }
    const struct series bars = {MARK_BARS, COLOUR_BLUE, count, order, .y = below_one};
    plot_draw(page,
              &(struct plot){"Eigenvalues",
                             "How far each lies below 1. Those of a full circle come in equal pairs, and those of an "
                             "arc grow as 1, 4, 9 and so on.",
                             .x = {"coordinate", AXIS_COUNT, 0.4, .high = (double)count + 0.6},
                             .y = {.label = "1 − eigenvalue"}, .series = &bars, .series_count = 1});
}

static void draw_scale(struct page *page, const struct calibration *calibration)
{
    const struct scale_curve *curve = &calibration->header->scale_curve;
    float scales[SCALE_CURVE_POINTS], sums[SCALE_CURVE_POINTS];
    for (size_t i = 0; i < SCALE_CURVE_POINTS; i++) {
        scales[i] = expf(curve->log_scale[i]);
        sums[i] = expf(curve->log_sum[i]);
    }
    const float chosen = (float)curve->scale;
    const struct series series[] = {
        {MARK_LINE, COLOUR_BLUE, SCALE_CURVE_POINTS, scales, .y = sums},
        {MARK_UPRIGHTS, COLOUR_RED, 1, &chosen, .key = "chosen scale"},
    };
    plot_draw(page,
              &(struct plot){"Log-sum curve",
                             "On the left each cloud is alone; on the right all its neighbours weigh the same. The "
                             "kernel's scale should lie on the slope between.",
                             .x = {"kernel scale", .kind = AXIS_LOG}, .y = {"sum of all weights", .kind = AXIS_LOG},
                             .series = series, .series_count = COUNT_OF(series)});
}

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
    page_fact(page, "step", "%.3g°", header->step_deg);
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
    draw_map(page, plots);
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
    for (size_t i = 0; i < calibration->header->sizes.suspects; i++) {
        page_table_row(page);
        page_table_name(page, calibration_text(calibration, calibration->suspects[i].sentence));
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
    verdict_write(page, model, source->sweeps_to_join);
    write_facts(page, plots, source->takes);
    write_cues(page, model);
    write_map(page, plots);
    if (calibration_headline(calibration)->asked) {
        page_heading(page, "Accuracy");
        page_paragraph(page, "These are the errors of the %s cue.", model->cues[calibration->header->leading_cue].name);
        draw_errors(page, plots);
        write_weakest(page, calibration);
    }
    for (const struct section *section = SECTIONS; section->cue; section++)
        if (model_part(model, section->cue).size)
            section->write(page, model);
    page_heading(page, "Behind the map");
    if (calibration->distance_table.rows) {
        draw_distances(page, plots);
        draw_look_alikes(page, plots);
    }
    draw_eigenvalues(page, calibration);
    if (calibration->header->circles)
        draw_scale(page, calibration);
    write_suspects(page, calibration);
}

bool calibration_report_write(const struct model *model, const struct report_source *source, const char *path,
                              struct error *err)
{
    if (!calibration_has_degrees(&model->calibration))
        return error_set(err, CALIBRATION_WITHOUT_DEGREES ", and nothing to report on; 'pinna export --map' writes it");
    char subtitle[NAME_MAX + 400];
    snprintf(subtitle, sizeof subtitle, "Model %" PRId64 " of %s, trained on %s UTC%s%s", model->id,
             basename(source->store_path), source->trained, *source->microphone ? " for the microphone " : "",
             source->microphone);
    struct pool pool = {0};
    struct calibration_plots plots;
    struct page page;
    const bool begun = prepare_plots(&pool, &model->calibration, &plots, err) &&
                       page_begin(&page, path, "Calibration report", subtitle, err);
    if (begun)
        write_body(&page, model, source, &plots);
    pool_release(&pool);
    return begun && page_finish(&page, err);
}
