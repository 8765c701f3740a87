#include "core/model/upgrade.h"

#include "core/ripple/model.h"

#include <assert.h>
#include <string.h>

/* Version 1 as it was stored. Nothing here may follow a change to today's structs. */
enum { OLD_FEATURES = 1512, OLD_COORDINATES = 8, OLD_CURVE_POINTS = 64, OLD_MOST_COUNT = 1 << 26 };

struct old_trial {
    double median_error_deg, p90_error_deg;
    uint32_t asked, answered;
};

struct old_header {
    uint32_t magic, version;
    uint32_t cells, dimensions, classes, clouds, suspects, table_rows, text_bytes, closed;
    double first_deg, spacing_deg, lowest_label_deg, step_deg, coherent_deg_hz, take_seconds, take_level_dbfs;
    double least_strength, usual_fit, sigma_gain, sigma_floor_deg;
    struct old_trial takes_left_out, clouds_left_out;
    double eigenvalues[OLD_COORDINATES];
    float log_scale[OLD_CURVE_POINTS], log_sum[OLD_CURVE_POINTS];
    double scale, dimension;
};

struct old_cell {
    uint32_t index;
    float signal, noise;
};

struct old_cloud {
    int64_t id;
    uint32_t name, takes;
    double label_deg, azimuth_deg, sigma_deg;
    float take_error_deg, cloud_error_deg, coordinates[OLD_COORDINATES];
};

struct old_suspect {
    int64_t id;
    uint32_t kind, sentence;
};

static_assert(sizeof(struct old_header) == 768 && sizeof(struct old_cloud) == 80, "version 1 is released");

struct old_model {
    const struct old_header *header;
    const struct old_cell *cells;
    const float *centre, *scale;
    const int16_t *class_means;
    const float *class_energies, *class_variances, *class_coordinates, *class_sigmas_deg;
    const struct old_cloud *clouds;
    const struct old_suspect *suspects;
    const float *distance_table;
    const char *text;
};

static size_t lay_out(void *bytes, const struct old_header *header, struct old_model *old)
{
    struct part_cursor cursor = {bytes, 0};
    const size_t classes = header->classes, rows = header->table_rows;
    old->header = PART_NEXT(&cursor, struct old_header, 1);
    old->cells = PART_NEXT(&cursor, struct old_cell, header->cells);
    old->centre = PART_NEXT(&cursor, float, OLD_FEATURES);
    old->scale = PART_NEXT(&cursor, float, OLD_FEATURES);
    old->class_means = part_next(&cursor, classes * header->dimensions, sizeof(int16_t));
    old->class_energies = part_next_matrix(&cursor, header->cells, classes).data;
    old->class_variances = part_next_matrix(&cursor, header->cells, classes).data;
    old->class_coordinates = part_next_matrix(&cursor, classes, OLD_COORDINATES).data;
    old->class_sigmas_deg = PART_NEXT(&cursor, float, classes);
    old->clouds = PART_NEXT(&cursor, struct old_cloud, header->clouds);
    old->suspects = PART_NEXT(&cursor, struct old_suspect, header->suspects);
    old->distance_table = part_next_matrix(&cursor, rows, rows).data;
    old->text = PART_NEXT(&cursor, char, header->text_bytes);
    return cursor.used;
}

static struct trial_summary copy_trial(struct old_trial trial)
{
    return (struct trial_summary){trial.median_error_deg, trial.p90_error_deg, trial.asked, trial.answered};
}

static void copy_header(const struct old_header *old, struct calibration_header *header)
{
    header->closed = old->closed;
    header->lowest_label_deg = old->lowest_label_deg;
    header->step_deg = old->step_deg;
    header->take_level_dbfs = old->take_level_dbfs;
    header->circles = 1;
    header->labelled_links = old->clouds - !old->closed; /* its map followed the order of the labels */
    header->trials[0] = (struct cue_trials){copy_trial(old->takes_left_out), copy_trial(old->clouds_left_out)};
    memcpy(header->eigenvalues, old->eigenvalues, sizeof old->eigenvalues);
    memcpy(header->scale_curve.log_scale, old->log_scale, sizeof old->log_scale);
    memcpy(header->scale_curve.log_sum, old->log_sum, sizeof old->log_sum);
    header->scale_curve.scale = old->scale;
    header->scale_curve.dimension = old->dimension;
}

static bool copy_calibration(struct pool *pool, const struct old_model *old, struct calibration *calibration,
                             struct error *err)
{
    const struct old_header *header = old->header;
    const struct calibration_sizes sizes = {header->clouds, header->suspects, header->table_rows, header->text_bytes};
    if (!calibration_create(pool, sizes, calibration, err))
        return false;
    copy_header(header, calibration->header);
    for (size_t i = 0; i < sizes.clouds; i++) {
        const struct old_cloud *cloud = &old->clouds[i];
        calibration->clouds[i] = (struct calibration_cloud){.id = cloud->id,
                                                            .name = cloud->name,
                                                            .takes = cloud->takes,
                                                            .label_deg = cloud->label_deg,
                                                            .azimuth_deg = cloud->azimuth_deg,
                                                            .sigma_deg = cloud->sigma_deg,
                                                            .take_error_deg = cloud->take_error_deg,
                                                            .cloud_error_deg = cloud->cloud_error_deg};
        memcpy(calibration->clouds[i].coordinates, cloud->coordinates, sizeof cloud->coordinates);
    }
    for (size_t i = 0; i < sizes.suspects; i++)
        calibration->suspects[i] =
            (struct calibration_suspect){old->suspects[i].id, old->suspects[i].kind, old->suspects[i].sentence};
    memcpy(calibration->distance_table.data, old->distance_table, sizeof(float) * sizes.table_rows * sizes.table_rows);
    memcpy(calibration->text, old->text, sizes.text_bytes);
    return true;
}

/* Version 1 kept each dimension's classes together, and one step, coherence and least noise for all of them. */
static void copy_class(const struct old_model *old, size_t index, struct ripple_model *ripple)
{
    const struct old_header *header = old->header;
    const size_t classes = header->classes;
    ripple->classes[index] = (struct ripple_class){old->class_sigmas_deg[index], (float)header->step_deg,
                                                   (float)header->coherent_deg_hz, (float)header->sigma_floor_deg};
    for (size_t c = 0, dimension = 0; c < header->cells; c++) {
        for (size_t i = 0; i < ripple->shapes[c].width; i++)
            ripple_model_mean(ripple, index)[ripple->starts[c] + i] = old->class_means[dimension++ * classes + index];
        matrix_row(ripple->class_energies, index)[c] = old->class_energies[c * classes + index];
        matrix_row(ripple->class_variances, index)[c] = old->class_variances[c * classes + index];
    }
}

static bool copy_cells(const struct old_model *old, struct ripple_cell *cells)
{
    size_t dimensions = 0;
    for (size_t c = 0; c < old->header->cells; c++) {
        if (c == CELLS || old->cells[c].index >= CELLS)
            return false;
        cells[c] = (struct ripple_cell){old->cells[c].index, old->cells[c].signal, old->cells[c].noise};
        dimensions += features_cell(cells[c].index).width;
    }
    return dimensions == old->header->dimensions;
}

static bool copy_ripple(struct pool *pool, const struct old_model *old, struct ripple_model *ripple, struct error *err)
{
    const struct old_header *header = old->header;
    const struct ripple_sizes sizes = {header->cells, .classes = header->classes, .closed = header->closed};
    struct ripple_cell cells[CELLS];
    if (!(copy_cells(old, cells) || part_is_damaged(err)) || !ripple_model_create(pool, sizes, cells, ripple, err))
        return false;
    ripple->header->first_deg = header->first_deg;
    ripple->header->spacing_deg = header->spacing_deg;
    ripple->header->take_seconds = header->take_seconds;
    ripple->header->least_strength = header->least_strength;
    ripple->header->usual_fit = header->usual_fit;
    ripple->header->sigma_gain = header->sigma_gain;
    memcpy(ripple->centre, old->centre, sizeof(float) * OLD_FEATURES);
    memcpy(ripple->scale, old->scale, sizeof(float) * OLD_FEATURES);
    memcpy(ripple->class_coordinates.data, old->class_coordinates, sizeof(float) * sizes.classes * OLD_COORDINATES);
    for (size_t i = 0; i < sizes.classes; i++)
        copy_class(old, i, ripple);
    return true;
}

bool model_needs_upgrade(const void *bytes, size_t size)
{
    const struct old_header *header = bytes;
    return size >= sizeof *header && header->magic == MODEL_MAGIC && header->version == 1;
}

struct model *model_upgrade(void *bytes, size_t size, struct error *err)
{
    const struct old_header *header = bytes;
    struct old_model old;
    if (!model_needs_upgrade(bytes, size) ||
        (header->cells | header->dimensions | header->classes | header->table_rows) > UINT16_MAX ||
        (header->clouds | header->suspects | header->text_bytes) > OLD_MOST_COUNT ||
        lay_out(NULL, header, &old) != size) {
        part_is_damaged(err);
        return NULL;
    }
    lay_out(bytes, header, &old);
    struct pool pool = {0};
    struct calibration calibration;
    struct ripple_model ripple;
    struct model *model = NULL;
    if (copy_calibration(&pool, &old, &calibration, err) && copy_ripple(&pool, &old, &ripple, err)) {
        const struct model_cue cue = {"ripple", "It was trained by pinna 0.1; train again for the other cues.",
                                      ripple.part};
        model = model_assemble(calibration.part, &cue, 1, err);
    }
    pool_release(&pool);
    return model;
}
