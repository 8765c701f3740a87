#include "core/ripple/model.h"

#include "core/angle.h"
#include "core/limits.h"

#include <assert.h>
#include <stdlib.h>

enum { MAGIC = 0x6c646d70, VERSION = 1, MOST_TEXT_BYTES = 1 << 26 };

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "models are stored little-endian");
static_assert(sizeof(struct model_header) == 768 && sizeof(struct model_cloud) == 80, "the stored layout has changed");

struct cursor {
    char *bytes; /* NULL to measure only */
    size_t used;
};

static void *next_part(struct cursor *cursor, size_t count, size_t item_bytes)
{
    const size_t at = cursor->used;
    cursor->used += (count * item_bytes + 7) / 8 * 8;
    return cursor->bytes ? cursor->bytes + at : NULL;
}

static struct matrix next_matrix(struct cursor *cursor, size_t rows, size_t cols)
{
    return matrix_view(next_part(cursor, rows * cols, sizeof(float)), rows, cols);
}

/* Points each array into model->bytes, and returns the size that they need. */
static size_t lay_out(struct model *model, struct model_sizes sizes)
{
    struct cursor cursor = {model->bytes, 0};
    model->header = next_part(&cursor, 1, sizeof *model->header);
    model->cells = next_part(&cursor, sizes.cells, sizeof *model->cells);
    model->centre = next_part(&cursor, FEATURES, sizeof(float));
    model->scale = next_part(&cursor, FEATURES, sizeof(float));
    model->class_means = next_part(&cursor, (size_t)sizes.dimensions * sizes.classes, sizeof(int16_t));
    model->class_energies = next_matrix(&cursor, sizes.cells, sizes.classes);
    model->class_variances = next_matrix(&cursor, sizes.cells, sizes.classes);
    model->class_coordinates = next_matrix(&cursor, sizes.classes, MODEL_COORDINATES);
    model->class_sigmas_deg = next_part(&cursor, sizes.classes, sizeof(float));
    model->clouds = next_part(&cursor, sizes.clouds, sizeof *model->clouds);
    model->suspects = next_part(&cursor, sizes.suspects, sizeof *model->suspects);
    model->distance_table = next_matrix(&cursor, sizes.table_rows, sizes.table_rows);
    model->text = next_part(&cursor, sizes.text_bytes, 1);
    return cursor.used;
}

struct model *model_create(const struct model_sizes *sizes, struct error *err)
{
    struct model *model = NEW(struct model, 1, err);
    if (!model)
        return NULL;
    model->size = lay_out(model, *sizes);
    model->bytes = NEW(char, model->size, err);
    if (!model->bytes) {
        model_destroy(model);
        return NULL;
    }
    lay_out(model, *sizes);
    *model->header = (struct model_header){MAGIC, VERSION, .sizes = *sizes};
    return model;
}

/* False for NaN. */
static bool within(double value, double lowest, double highest)
{
    return value >= lowest && value <= highest;
}

static bool all_within(const float *values, size_t count, float lowest, float highest)
{
    int outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !((values[i] >= lowest) & (values[i] <= highest));
    return !outside;
}

static bool sizes_are_sound(struct model_sizes sizes)
{
    return within(sizes.cells, 1, CELLS) && sizes.dimensions <= FEATURES &&
           within(sizes.classes, 2, MODEL_MOST_CLASSES) && within(sizes.clouds, 2, LIMIT_CLOUDS) &&
           sizes.suspects <= 2 * (LIMIT_TAKES + LIMIT_CLOUDS) &&
           sizes.table_rows <= MIN(sizes.clouds, MODEL_MOST_TABLE_ROWS) &&
           within(sizes.text_bytes, 1, MOST_TEXT_BYTES) && sizes.closed <= 1;
}

static bool header_is_sound(const struct model_header *header)
{
    return within(header->first_deg, -1e4, 1e4) && within(header->lowest_label_deg, -1e4, 1e4) &&
           within(header->spacing_deg, 1e-6, 180) && within(header->step_deg, 1e-6, 360) &&
           within(header->coherent_deg_hz, 0, 1e6) && within(header->take_seconds, 0.01, 1e3) &&
           within(header->take_level_dbfs, -200, 400) && within(header->least_strength, 1e-3, 1e3) &&
           within(header->usual_fit, 1e-3, 1e3) && within(header->sigma_gain, 1, 1e3) &&
           within(header->sigma_floor_deg, 0, 360);
}

static bool cells_are_sound(const struct model *model)
{
    size_t dimensions = 0;
    for (size_t c = 0; c < model->header->sizes.cells; c++) {
        const struct model_cell *cell = &model->cells[c];
        if (cell->index >= CELLS || (c && cell->index <= cell[-1].index) || !within(cell->signal, 1e-9, 1e6) ||
            !within(cell->noise, 1e-9, 1e6))
            return false;
        dimensions += features_cell(cell->index).width;
    }
    return dimensions == model->header->sizes.dimensions;
}

static bool numbers_are_sound(const struct model *model)
{
    const size_t classes = model->header->sizes.classes, per_cell = model->header->sizes.cells * classes;
    return all_within(model->centre, FEATURES, -1e6F, 1e6F) && all_within(model->scale, FEATURES, 0, 1e6F) &&
           all_within(model->class_energies.data, per_cell, 0, 1e6F) &&
           all_within(model->class_variances.data, per_cell, 0, 1e6F) &&
           all_within(model->class_coordinates.data, classes * MODEL_COORDINATES, -1e9F, 1e9F) &&
           all_within(model->class_sigmas_deg, classes, -1, 360);
}

static bool text_is_sound(const struct model *model)
{
    const struct model_sizes sizes = model->header->sizes;
    for (size_t i = 0; i < sizes.clouds; i++)
        if (model->clouds[i].name >= sizes.text_bytes)
            return false;
    for (size_t i = 0; i < sizes.suspects; i++)
        if (model->suspects[i].sentence >= sizes.text_bytes || model->suspects[i].kind >= SUSPECT_KINDS)
            return false;
    return model->text[sizes.text_bytes - 1] == '\0';
}

bool model_check(struct model *model, struct error *err)
{
    const struct model_header *header = model->bytes;
    const bool is_model = model->size >= sizeof *header && header->magic == MAGIC;
    if (is_model && header->version > VERSION)
        return error_set(err, "the model was trained by a newer pinna; upgrade, or run 'pinna train'");
    if (is_model && sizes_are_sound(header->sizes) && lay_out(&(struct model){0}, header->sizes) == model->size) {
        lay_out(model, header->sizes);
        if (header_is_sound(header) && cells_are_sound(model) && numbers_are_sound(model) && text_is_sound(model))
            return true;
    }
    return error_set(err, "the model is damaged; run 'pinna train'");
}

struct model *model_from_bytes(void *bytes, size_t size, struct error *err)
{
    struct model *model = NEW(struct model, 1, err);
    if (!model) {
        free(bytes);
        return NULL;
    }
    *model = (struct model){.bytes = bytes, .size = size};
    if (!model_check(model, err)) {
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

const char *model_suspect_kind_name(enum suspect_kind kind)
{
    static const char *const names[SUSPECT_KINDS] = {"take", "pivot", "cloud"};
    return names[kind];
}

double model_cloud_error_deg(const struct model_cloud *cloud)
{
    return fmaxf(cloud->take_error_deg, cloud->cloud_error_deg);
}

size_t model_weakest_clouds(const struct model *model, const struct model_cloud **weakest, size_t most)
{
    size_t count = 0;
    for (const struct model_cloud *cloud = model->clouds; cloud < model->clouds + model->header->sizes.clouds;
         cloud++) {
        if (isnan(model_cloud_error_deg(cloud)))
            continue;
        size_t at = count;
        for (; at > 0 && model_cloud_error_deg(weakest[at - 1]) < model_cloud_error_deg(cloud); at--)
            if (at < most)
                weakest[at] = weakest[at - 1];
        if (at < most)
            weakest[at] = cloud;
        count = MIN(count + 1, most);
    }
    return count;
}

double model_azimuth_deg(const struct model *model, double class_position)
{
    const struct model_header *header = model->header;
    return angle_from(header->lowest_label_deg, header->first_deg + class_position * header->spacing_deg);
}
