#include "train/train.h"

#include "core/angle.h"
#include "db/models.h"
#include "train/chart.h"
#include "train/classes.h"
#include "train/continuity.h"
#include "train/folds.h"
#include "train/pivots.h"
#include "train/validation.h"

#include <string.h>

struct training {
    struct pool pool;
    struct corpus corpus;
    struct suspects suspects;
    struct clouds clouds;
    struct sites sites;
    struct process processes[CELLS];
    struct model *model;
};

static bool place_clouds(struct training *training, struct error *err)
{
    struct pool scratch = {0};
    struct separations separations;
    struct chains chains;
    const bool done =
        separations_measure(&scratch, &training->clouds, &separations, err) &&
        folds_undo(&training->corpus, &separations, err) && chains_find(&scratch, &separations, &chains, err) &&
        pivots_calibrate(&training->pool, &training->corpus, &training->clouds, &separations, &chains,
                         &training->suspects, &training->sites, err) &&
        continuity_check(&training->pool, &training->corpus, &separations, &training->suspects, &training->sites, err);
    pool_release(&scratch);
    return done;
}

static const struct corpus_cloud *cloud_of(const struct training *training, size_t site)
{
    return &training->corpus.clouds[training->sites.sites[site].cloud];
}

static struct model_sizes measure(const struct training *training, struct class_grid grid)
{
    struct model_sizes sizes = {.cells = (uint32_t)training->clouds.cell_count,
                                .classes = (uint32_t)grid.count,
                                .clouds = (uint32_t)training->sites.count,
                                .suspects = (uint32_t)training->suspects.count,
                                .table_rows = (uint32_t)MIN(training->sites.count, MODEL_MOST_TABLE_ROWS),
                                .text_bytes = (uint32_t)training->suspects.text_bytes,
                                .closed = training->sites.closed};
    for (size_t c = 0; c < sizes.cells; c++)
        sizes.dimensions += (uint32_t)training->processes[c].cell.width;
    for (size_t i = 0; i < sizes.clouds; i++)
        sizes.text_bytes += (uint32_t)strlen(cloud_of(training, i)->name) + 1;
    return sizes;
}

/* The labels' own range: 0 to 360, -180 to 180, or one that holds an arc such as 330 to 390 in one piece. An arc's
 * range starts opposite to it, so that an answer just short of its first label does not jump by a turn. */
static double lowest_label_deg(const struct training *training)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < training->sites.count; i++)
        if (training->sites.sites[i].sigma_deg == 0) {
            lowest = fmin(lowest, cloud_of(training, i)->label_deg);
            highest = fmax(highest, cloud_of(training, i)->label_deg);
        }
    const struct sites *sites = &training->sites;
    const double arc_deg = sites->sites[sites->count - 1].azimuth_deg - sites->sites[0].azimuth_deg;
    if (!sites->closed && highest - lowest <= arc_deg + 1e-3)
        return (lowest + highest) / 2 - 180;
    return lowest >= 0 && highest <= 360 ? 0 : lowest >= -180 && highest <= 180 ? -180 : lowest;
}

static uint32_t add_text(struct model *model, uint32_t *used, const char *text)
{
    const uint32_t offset = *used, bytes = (uint32_t)strlen(text) + 1;
    memcpy(model->text + offset, text, bytes);
    *used += bytes;
    return offset;
}

static void describe_clouds(const struct training *training, struct model *model)
{
    const struct sites *sites = &training->sites;
    const struct model_header *header = model->header;
    uint32_t used = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct corpus_cloud *cloud = cloud_of(training, i);
        const struct site *site = &sites->sites[i];
        model->clouds[i] = (struct model_cloud){cloud->id,
                                                add_text(model, &used, cloud->name),
                                                (uint32_t)site->takes,
                                                cloud->label_deg,
                                                angle_from(header->lowest_label_deg, site->azimuth_deg),
                                                .sigma_deg = site->sigma_deg};
    }
    struct model_suspect *next = model->suspects;
    for (const struct suspect *suspect = training->suspects.first; suspect; suspect = suspect->next)
        *next++ = (struct model_suspect){suspect->id, suspect->kind, add_text(model, &used, suspect->sentence)};
    const struct matrix table = model->distance_table;
    for (size_t r = 0; r < table.rows; r++)
        for (size_t c = 0; c < r; c++)
            matrix_row(table, r)[c] = matrix_row(table, c)[r] =
                clouds_distance(&training->clouds, sites->sites[r * sites->count / table.rows].cloud,
                                sites->sites[c * sites->count / table.rows].cloud);
}

/* Everything but the classes, the map and what cross-validation finds. */
static bool start_model(struct training *training, struct error *err)
{
    const struct clouds *clouds = &training->clouds;
    const struct class_grid grid = classes_plan(&training->sites, training->processes, clouds->cell_count);
    const struct model_sizes sizes = measure(training, grid);
    struct model *model = training->model = model_create(&sizes, err);
    if (!model)
        return false;
    model->header->first_deg = grid.first_deg;
    model->header->spacing_deg = grid.spacing_deg;
    model->header->take_seconds = clouds->take_seconds;
    model->header->take_level_dbfs = clouds->take_level_dbfs;
    model->header->step_deg = training->sites.step_deg;
    if (clouds_ring(clouds))
        model->header->coherent_deg_hz = training->processes[0].coherent_deg * training->processes[0].cell.centre_hz;
    model->header->lowest_label_deg = lowest_label_deg(training);
    memcpy(model->centre, clouds->centre, sizeof clouds->centre);
    memcpy(model->scale, clouds->scale, sizeof clouds->scale);
    for (size_t c = 0; c < clouds->cell_count; c++) {
        model->cells[c] = clouds->cells[c];
        model->cells[c].signal = (float)process_signal(&training->processes[c]);
    }
    describe_clouds(training, model);
    return true;
}

static bool build(struct training *training, const struct progress *progress, struct error *err)
{
    struct pool *pool = &training->pool;
    progress_report(progress, "Mapping the clouds", 0, 0);
    if (!clouds_measure(pool, &training->corpus, &training->suspects, &training->clouds, err) ||
        !place_clouds(training, err))
        return false;
    processes_fit(&training->clouds, &training->sites, training->processes);
    if (!start_model(training, err) || !chart_draw(pool, &training->sites, training->model, err) ||
        !validation_run(pool, &training->corpus, &training->sites, training->processes, progress, training->model, err))
        return false;
    classes_interpolate(&training->sites, training->processes, training->model);
    return model_check(training->model, err);
}

struct model *train(struct store *store, const struct progress *progress, struct training_set *set, struct error *err)
{
    struct training training = {.suspects = {.pool = &training.pool}};
    const bool built =
        corpus_read(&training.pool, store, progress, &training.corpus, err) && build(&training, progress, err);
    *set = training.corpus.set;
    pool_release(&training.pool);
    struct model *model = training.model;
    if (built &&
        models_add(store, model->bytes, model->size, set, model->header->takes_left_out.p90_error_deg, &model->id, err))
        return model;
    model_destroy(model);
    return NULL;
}
