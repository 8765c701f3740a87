#include "core/model/model.h"

#include "core/ripple/model.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 2 };

/* After it come the entries, then the calibration, then the cues' parts. */
struct stored_header {
    uint32_t magic, version;
    uint32_t cue_count, calibration_size;
};

struct stored_entry {
    char name[MODEL_NAME_BYTES], note[MODEL_NOTE_BYTES];
    uint64_t size;
};

/* Returns the size that the parts need. */
static size_t lay_out(void *bytes, struct part *calibration, struct model_cue *cues, size_t cue_count)
{
    struct part_cursor cursor = {bytes, sizeof(struct stored_header) + cue_count * sizeof(struct stored_entry)};
    calibration->bytes = PART_NEXT(&cursor, char, calibration->size);
    for (size_t i = 0; i < cue_count; i++)
        cues[i].part.bytes = PART_NEXT(&cursor, char, cues[i].part.size);
    return cursor.used;
}

struct model *model_assemble(struct part calibration, const struct model_cue *cues, size_t cue_count, struct error *err)
{
    assert(cue_count <= MODEL_MOST_CUES);
    struct part placed = calibration;
    struct model_cue placed_cues[MODEL_MOST_CUES];
    memcpy(placed_cues, cues, cue_count * sizeof *cues);
    const size_t size = lay_out(NULL, &placed, placed_cues, cue_count);
    struct stored_header *header = memory_new(size, 1, err);
    if (!header)
        return NULL;
    lay_out(header, &placed, placed_cues, cue_count);
    *header = (struct stored_header){MODEL_MAGIC, VERSION, (uint32_t)cue_count, (uint32_t)calibration.size};
    memcpy(placed.bytes, calibration.bytes, calibration.size);
    struct stored_entry *entries = (struct stored_entry *)(header + 1);
    for (size_t i = 0; i < cue_count; i++) {
        memccpy(entries[i].name, cues[i].name, '\0', MODEL_NAME_BYTES - 1);
        memccpy(entries[i].note, cues[i].note, '\0', MODEL_NOTE_BYTES - 1);
        entries[i].size = cues[i].part.size;
        if (cues[i].part.size)
            memcpy(placed_cues[i].part.bytes, cues[i].part.bytes, cues[i].part.size);
    }
    return model_from_bytes(header, size, err);
}

static bool open_parts(struct model *model, struct error *err)
{
    const struct stored_header *header = model->bytes;
    if (model->size < sizeof *header || header->magic != MODEL_MAGIC)
        return part_is_damaged(err);
    if (header->version > VERSION)
        return error_set(err, "the model was trained by a newer pinna; upgrade, or run 'pinna train'");
    const struct stored_entry *entries = (const struct stored_entry *)(header + 1);
    if (header->version != VERSION || header->cue_count > MODEL_MOST_CUES || header->calibration_size > model->size ||
        model->size < sizeof *header + header->cue_count * sizeof *entries)
        return part_is_damaged(err);
    for (; model->cue_count < header->cue_count; model->cue_count++) {
        const struct stored_entry *entry = &entries[model->cue_count];
        struct model_cue *cue = &model->cues[model->cue_count];
        if (entry->size > model->size)
            return part_is_damaged(err);
        memcpy(cue->name, entry->name, MODEL_NAME_BYTES - 1);
        memcpy(cue->note, entry->note, MODEL_NOTE_BYTES - 1);
        cue->part.size = (size_t)entry->size;
    }
    struct part calibration = {.size = header->calibration_size};
    if (lay_out(NULL, &calibration, model->cues, model->cue_count) != model->size)
        return part_is_damaged(err);
    lay_out(model->bytes, &calibration, model->cues, model->cue_count);
    return calibration_open(calibration, &model->calibration, err);
}

struct model *model_from_bytes(void *bytes, size_t size, struct error *err)
{
    struct model *model = NEW(struct model, 1, err);
    if (!model) {
        free(bytes);
        return NULL;
    }
    model->bytes = bytes;
    model->size = size;
    if (!open_parts(model, err)) {
        model_destroy(model);
        return NULL;
    }
    return model;
}

void model_destroy(struct model *model)
{
    if (model)
        free(model->bytes);
    free(model);
}

struct part model_part(const struct model *model, const char *cue_name)
{
    for (size_t i = 0; i < model->cue_count; i++)
        if (strcmp(model->cues[i].name, cue_name) == 0)
            return model->cues[i].part;
    return (struct part){0};
}

/* Version 1 as it was stored. Its trials, scale curve, clouds, suspects and cells had the bytes that version 2 has. */
enum { OLD_FEATURES = 1512, OLD_COORDINATES = 8, OLD_MOST_COUNT = 1 << 26 };

struct old_header {
    uint32_t magic, version;
    uint32_t cells, dimensions, classes, clouds, suspects, table_rows, text_bytes, closed;
    double first_deg, spacing_deg, lowest_label_deg, step_deg, coherent_deg_hz, take_seconds, take_level_dbfs;
    double least_strength, usual_fit, sigma_gain, sigma_floor_deg;
    struct cue_trials trials;
    double eigenvalues[OLD_COORDINATES];
    struct scale_curve scale_curve;
};

static_assert(sizeof(struct old_header) == 768 && sizeof(struct calibration_cloud) == 80 &&
                  sizeof(struct calibration_suspect) == 16 && sizeof(struct ripple_cell) == 12,
              "version 1 is released");

struct old_model {
    const struct old_header *header;
    const struct ripple_cell *cells;
    const float *centre, *scale;
    const int16_t *class_means;
    const float *class_energies, *class_variances, *class_coordinates, *class_sigmas_deg;
    const struct calibration_cloud *clouds;
    const struct calibration_suspect *suspects;
    const float *distance_table;
    const char *text;
};

static size_t lay_out_old(void *bytes, const struct old_header *header, struct old_model *old)
{
    struct part_cursor cursor = {bytes, 0};
    const size_t classes = header->classes, rows = header->table_rows;
    old->header = PART_NEXT(&cursor, struct old_header, 1);
    old->cells = PART_NEXT(&cursor, struct ripple_cell, header->cells);
    old->centre = PART_NEXT(&cursor, float, OLD_FEATURES);
    old->scale = PART_NEXT(&cursor, float, OLD_FEATURES);
    old->class_means = part_next(&cursor, classes * header->dimensions, sizeof(int16_t));
    old->class_energies = part_next_matrix(&cursor, header->cells, classes).data;
    old->class_variances = part_next_matrix(&cursor, header->cells, classes).data;
    old->class_coordinates = part_next_matrix(&cursor, classes, OLD_COORDINATES).data;
    old->class_sigmas_deg = PART_NEXT(&cursor, float, classes);
    old->clouds = PART_NEXT(&cursor, struct calibration_cloud, header->clouds);
    old->suspects = PART_NEXT(&cursor, struct calibration_suspect, header->suspects);
    old->distance_table = part_next_matrix(&cursor, rows, rows).data;
    old->text = PART_NEXT(&cursor, char, header->text_bytes);
    return cursor.used;
}

static void copy_header(const struct old_header *old, struct calibration_header *header)
{
    header->closed = old->closed;
    header->lowest_label_deg = old->lowest_label_deg;
    header->step_deg = old->step_deg;
    header->take_level_dbfs = old->take_level_dbfs;
    header->circles = 1;
    header->labelled_links = old->clouds - !old->closed; /* its map followed the order of the labels */
    header->trials[0] = old->trials;
    memcpy(header->eigenvalues, old->eigenvalues, sizeof old->eigenvalues);
    header->scale_curve = old->scale_curve;
}

static bool copy_calibration(struct pool *pool, const struct old_model *old, struct calibration *calibration,
                             struct error *err)
{
    const struct old_header *header = old->header;
    const struct calibration_sizes sizes = {header->clouds, header->suspects, header->table_rows, header->text_bytes};
    if (!calibration_create(pool, sizes, calibration, err))
        return false;
    copy_header(header, calibration->header);
    memcpy(calibration->clouds, old->clouds, sizes.clouds * sizeof *old->clouds);
    memcpy(calibration->suspects, old->suspects, sizes.suspects * sizeof *old->suspects);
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

static bool cells_fit(const struct old_model *old)
{
    size_t dimensions = 0;
    for (size_t c = 0; c < old->header->cells; c++) {
        if (c == CELLS || old->cells[c].index >= CELLS)
            return false;
        dimensions += features_cell(old->cells[c].index).width;
    }
    return dimensions == old->header->dimensions;
}

static bool copy_ripple(struct pool *pool, const struct old_model *old, struct ripple_model *ripple, struct error *err)
{
    const struct old_header *header = old->header;
    const struct ripple_sizes sizes = {header->cells, .classes = header->classes, .closed = header->closed};
    if (!(cells_fit(old) || part_is_damaged(err)) || !ripple_model_create(pool, sizes, old->cells, ripple, err))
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
        lay_out_old(NULL, header, &old) != size) {
        part_is_damaged(err);
        return NULL;
    }
    lay_out_old(bytes, header, &old);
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
