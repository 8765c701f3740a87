#include "train/describe.h"

#include "core/angle.h"
#include "core/quantile.h"

#include <string.h>

/* The labels' own range: 0 to 360, -180 to 180, or one that holds an arc such as 330 to 390 in one piece. An arc's
 * range starts opposite to it, so that an answer just short of its first label does not jump by a turn. */
static double lowest_label_deg(const struct corpus *corpus, const struct sites *sites)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (const struct site *site = sites->sites; site < sites->sites + sites->count; site++)
        if (site->labelled) {
            lowest = fmin(lowest, corpus->clouds[site->cloud].label_deg);
            highest = fmax(highest, corpus->clouds[site->cloud].label_deg);
        }
    const double arc_deg = sites->sites[sites->count - 1].azimuth_deg - sites->sites[0].azimuth_deg;
    if (!sites->closed && lowest <= highest && highest - lowest <= arc_deg + 1e-3)
        return (lowest + highest) / 2 - 180;
    return lowest >= 0 && highest <= 360 ? 0 : lowest >= -180 && highest <= 180 ? -180 : lowest;
}

static double median_level_dbfs(const struct corpus *corpus, double *scratch)
{
    size_t count = 0;
    for (const struct corpus_take *take = corpus->takes; take < corpus->takes + corpus->take_count; take++)
        if (take->usable)
            scratch[count++] = take->level_dbfs;
    return quantile(scratch, count, 0.5);
}

static void describe_header(const struct corpus *corpus, const struct places *places, double *scratch,
                            struct calibration_header *header)
{
    header->closed = places->sites.closed;
    header->layout = corpus->set.layout;
    header->mono_channel = (uint32_t)corpus->mono_channel;
    header->circles = places->on_circle ? (uint32_t)places->circles : 0;
    header->labelled_links = (uint32_t)places->map.labelled_links;
    header->take_level_dbfs = median_level_dbfs(corpus, scratch);
    header->step_deg = places->sites.step_deg;
    header->lowest_label_deg = corpus->set.pivots ? lowest_label_deg(corpus, &places->sites) : NAN;
    header->scale_curve = places->map.scale_curve;
    memcpy(header->eigenvalues, places->map.eigenvalues, sizeof header->eigenvalues);
}

static uint32_t add_text(struct calibration *calibration, uint32_t *used, const char *text)
{
    const uint32_t offset = *used, bytes = (uint32_t)strlen(text) + 1;
    memcpy(calibration->text + offset, text, bytes);
    *used += bytes;
    return offset;
}

static void tabulate_distances(const struct cue_metric *metric, const struct sites *sites, struct matrix table)
{
    for (size_t r = 0; r < table.rows; r++)
        for (size_t c = 0; c < r; c++)
            matrix_row(table, r)[c] = matrix_row(table, c)[r] =
                metric->between_clouds(metric->context, sites->sites[r * sites->count / table.rows].cloud,
                                       sites->sites[c * sites->count / table.rows].cloud);
}

bool describe_calibration(struct pool *pool, const struct corpus *corpus, const struct cue_metric *metric,
                          const struct places *places, const struct suspects *suspects, struct calibration *calibration,
                          struct error *err)
{
    const struct sites *sites = &places->sites;
    struct calibration_sizes sizes = {(uint32_t)sites->count, (uint32_t)suspects->count,
                                      places->on_circle ? (uint32_t)MIN(sites->count, CALIBRATION_MOST_TABLE_ROWS) : 0,
                                      (uint32_t)suspects->text_bytes};
    for (size_t i = 0; i < sites->count; i++)
        sizes.text_bytes += (uint32_t)strlen(corpus->clouds[sites->sites[i].cloud].name) + 1;
    double *scratch = POOL_NEW(pool, double, corpus->take_count);
    if (!pool_ok(pool, err) || !calibration_create(pool, sizes, calibration, err))
        return false;
    describe_header(corpus, places, scratch, calibration->header);
    uint32_t used = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct site *site = &sites->sites[i];
        const struct corpus_cloud *cloud = &corpus->clouds[site->cloud];
        calibration->clouds[i] =
            (struct calibration_cloud){cloud->id,
                                       add_text(calibration, &used, cloud->name),
                                       (uint32_t)site->takes,
                                       cloud->label_deg,
                                       angle_from(calibration->header->lowest_label_deg, site->azimuth_deg),
                                       corpus->set.pivots ? site->sigma_deg : NAN,
                                       .take_error_deg = NAN,
                                       .cloud_error_deg = NAN};
        memcpy(calibration->clouds[i].coordinates, matrix_row(places->map.coordinates, i),
               MAP_COORDINATES * sizeof(float));
    }
    struct calibration_suspect *next = calibration->suspects;
    for (const struct suspect *suspect = suspects->first; suspect; suspect = suspect->next)
        *next++ =
            (struct calibration_suspect){suspect->id, suspect->kind, add_text(calibration, &used, suspect->sentence)};
    tabulate_distances(metric, sites, calibration->distance_table);
    return true;
}
