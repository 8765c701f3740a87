#include "train/train.h"

#include "core/angle.h"
#include "core/cues.h"
#include "db/models.h"
#include "train/place/map.h"
#include "train/ripple/classes.h"
#include "train/place/labels.h"
#include "train/place/folds.h"
#include "train/place/pivots.h"
#include "train/ripple/validation.h"

#include <string.h>

struct training {
    struct pool pool;
    struct corpus corpus;
    struct suspects suspects;
    struct clouds clouds;
    struct sites sites;
    struct process processes[CELLS];
    struct cue_trainers trainers;
    struct calibration calibration;
    struct ripple_model ripple;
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

static struct calibration_sizes measure(const struct training *training)
{
    struct calibration_sizes sizes = {.clouds = (uint32_t)training->sites.count,
                                      .suspects = (uint32_t)training->suspects.count,
                                      .table_rows = (uint32_t)MIN(training->sites.count, CALIBRATION_MOST_TABLE_ROWS),
                                      .text_bytes = (uint32_t)training->suspects.text_bytes};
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

static uint32_t add_text(struct calibration *calibration, uint32_t *used, const char *text)
{
    const uint32_t offset = *used, bytes = (uint32_t)strlen(text) + 1;
    memcpy(calibration->text + offset, text, bytes);
    *used += bytes;
    return offset;
}

static void describe_clouds(const struct training *training, struct calibration *calibration)
{
    const struct sites *sites = &training->sites;
    const struct calibration_header *header = calibration->header;
    uint32_t used = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct corpus_cloud *cloud = cloud_of(training, i);
        const struct site *site = &sites->sites[i];
        calibration->clouds[i] = (struct calibration_cloud){cloud->id,
                                                            add_text(calibration, &used, cloud->name),
                                                            (uint32_t)site->takes,
                                                            cloud->label_deg,
                                                            angle_from(header->lowest_label_deg, site->azimuth_deg),
                                                            .sigma_deg = site->sigma_deg};
    }
    struct calibration_suspect *next = calibration->suspects;
    for (const struct suspect *suspect = training->suspects.first; suspect; suspect = suspect->next)
        *next++ =
            (struct calibration_suspect){suspect->id, suspect->kind, add_text(calibration, &used, suspect->sentence)};
    const struct matrix table = calibration->distance_table;
    for (size_t r = 0; r < table.rows; r++)
        for (size_t c = 0; c < r; c++)
            matrix_row(table, r)[c] = matrix_row(table, c)[r] =
                clouds_distance(&training->clouds, sites->sites[r * sites->count / table.rows].cloud,
                                sites->sites[c * sites->count / table.rows].cloud);
}

/* Everything but the map and what cross-validation finds. */
static bool start_calibration(struct training *training, struct error *err)
{
    if (!calibration_create(&training->pool, measure(training), &training->calibration, err))
        return false;
    struct calibration_header *header = training->calibration.header;
    header->layout = training->corpus.set.layout;
    header->closed = training->sites.closed;
    header->take_level_dbfs = training->clouds.take_level_dbfs;
    header->step_deg = training->sites.step_deg;
    header->lowest_label_deg = lowest_label_deg(training);
    describe_clouds(training, &training->calibration);
    return true;
}

/* Everything but the classes and what cross-validation finds. */
static bool start_ripple(struct training *training, struct error *err)
{
    const struct clouds *clouds = &training->clouds;
    const struct class_grid grid = classes_plan(&training->sites, training->processes, clouds->cell_count);
    struct ripple_sizes sizes = {(uint32_t)clouds->cell_count, 0, (uint32_t)grid.count, training->sites.closed};
    for (size_t c = 0; c < sizes.cells; c++)
        sizes.dimensions += (uint32_t)training->processes[c].cell.width;
    struct ripple_model *model = &training->ripple;
    if (!ripple_model_create(&training->pool, sizes, model, err))
        return false;
    model->header->first_deg = grid.first_deg;
    model->header->spacing_deg = grid.spacing_deg;
    model->header->take_seconds = clouds->take_seconds;
    model->header->step_deg = training->sites.step_deg;
    if (clouds_ring(clouds))
        model->header->coherent_deg_hz = training->processes[0].coherent_deg * training->processes[0].cell.centre_hz;
    memcpy(model->centre, clouds->centre, sizeof clouds->centre);
    memcpy(model->scale, clouds->scale, sizeof clouds->scale);
    for (size_t c = 0; c < clouds->cell_count; c++) {
        model->cells[c] = clouds->cells[c];
        model->cells[c].signal = (float)process_signal(&training->processes[c]);
    }
    return true;
}

static bool build_ripple(struct training *training, const struct progress *progress, struct model_cue *result,
                         struct error *err)
{
    struct pool *pool = &training->pool;
    processes_fit(&training->clouds, &training->sites, training->processes);
    if (!start_ripple(training, err) ||
        !chart_draw(pool, &training->sites, &training->calibration, &training->ripple, err) ||
        !validation_run(pool, &training->corpus, &training->sites, training->processes, progress,
                        &training->calibration, &training->ripple, err))
        return false;
    classes_interpolate(&training->sites, training->processes, &training->ripple);
    *result = (struct model_cue){"ripple", "It finds sources on the calibrated circle.", training->ripple.part};
    return true;
}

static bool build_other_cues(struct training *training, const struct progress *progress, struct model_cue *results,
                             struct error *err)
{
    const struct corpus *corpus = &training->corpus;
    struct cloud_place *places = POOL_NEW(&training->pool, struct cloud_place, corpus->cloud_count);
    bool *usable = POOL_NEW(&training->pool, bool, corpus->take_count);
    if (!pool_ok(&training->pool, err))
        return false;
    for (size_t n = 0; n < corpus->cloud_count; n++)
        places[n] = (struct cloud_place){NAN, NAN, NAN, NAN};
    for (const struct site *site = training->sites.sites; site < training->sites.sites + training->sites.count; site++)
        places[site->cloud] = (struct cloud_place){site->azimuth_deg, site->sigma_deg, NAN, NAN};
    for (size_t t = 0; t < corpus->take_count; t++)
        usable[t] = corpus->takes[t].usable;
    const struct placement placement = {&training->calibration, places, usable, corpus->bandwidth_hz, progress};
    return cue_trainers_build(&training->trainers, &training->pool, &placement, results, err);
}

static struct model *build(struct training *training, const struct progress *progress, struct error *err)
{
    struct model_cue cues[MODEL_MOST_CUES];
    progress_report(progress, "Mapping the clouds", 0, 0);
    if (!clouds_measure(&training->pool, &training->corpus, &training->suspects, &training->clouds, err) ||
        !place_clouds(training, err) || !start_calibration(training, err) ||
        !build_ripple(training, progress, cues, err) || !build_other_cues(training, progress, cues + 1, err))
        return NULL;
    return model_assemble(training->calibration.part, cues, 1 + training->trainers.count, err);
}

struct model *train(struct store *store, const struct progress *progress, struct training_set *set, struct error *err)
{
    struct training training = {.suspects = {.pool = &training.pool}};
    struct model *model = corpus_read(&training.pool, store, progress, &training.trainers, &training.corpus, err)
                              ? build(&training, progress, err)
                              : NULL;
    *set = training.corpus.set;
    cue_trainers_end(&training.trainers);
    pool_release(&training.pool);
    if (model && cues_check(model, err) &&
        models_add(store, model->bytes, model->size, set, model->calibration.header->takes_left_out.p90_error_deg,
                   &model->id, err))
        return model;
    model_destroy(model);
    return NULL;
}
