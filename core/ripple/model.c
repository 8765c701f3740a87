#include "core/ripple/model.h"

/* Points each array into the part, and returns the size that they need. */
static size_t lay_out(struct ripple_model *model, struct ripple_sizes sizes)
{
    struct part_cursor cursor = {model->part.bytes, 0};
    model->header = PART_NEXT(&cursor, struct ripple_header, 1);
    model->cells = PART_NEXT(&cursor, struct ripple_cell, sizes.cells);
    model->centre = PART_NEXT(&cursor, float, FEATURES);
    model->scale = PART_NEXT(&cursor, float, FEATURES);
    model->class_means = part_next(&cursor, (size_t)sizes.dimensions * sizes.classes, sizeof(int16_t));
    model->class_energies = part_next_matrix(&cursor, sizes.cells, sizes.classes);
    model->class_variances = part_next_matrix(&cursor, sizes.cells, sizes.classes);
    model->class_coordinates = part_next_matrix(&cursor, sizes.classes, MAP_COORDINATES);
    model->class_sigmas_deg = PART_NEXT(&cursor, float, sizes.classes);
    return cursor.used;
}

bool ripple_model_create(struct pool *pool, struct ripple_sizes sizes, struct ripple_model *model, struct error *err)
{
    if (!part_new(pool, lay_out(&(struct ripple_model){0}, sizes), &model->part, err))
        return false;
    lay_out(model, sizes);
    model->header->sizes = sizes;
    return true;
}

static bool header_is_sound(const struct ripple_header *header)
{
    const struct ripple_sizes sizes = header->sizes;
    return within(sizes.cells, 1, CELLS) && sizes.dimensions <= FEATURES &&
           within(sizes.classes, 2, RIPPLE_MOST_CLASSES) && sizes.closed <= 1 && within(header->first_deg, -1e4, 1e4) &&
           within(header->spacing_deg, 1e-6, 180) && within(header->step_deg, 1e-6, 360) &&
           within(header->coherent_deg_hz, 0, 1e6) && within(header->take_seconds, 0.01, 1e3) &&
           within(header->least_strength, 1e-3, 1e3) && within(header->usual_fit, 1e-3, 1e3) &&
           within(header->sigma_gain, 1, 1e3) && within(header->sigma_floor_deg, 0, 360);
}

static bool cells_are_sound(const struct ripple_model *model)
{
    size_t dimensions = 0;
    for (size_t c = 0; c < model->header->sizes.cells; c++) {
        const struct ripple_cell *cell = &model->cells[c];
        if (cell->index >= CELLS || (c && cell->index <= cell[-1].index) || !within(cell->signal, 1e-9, 1e6) ||
            !within(cell->noise, 1e-9, 1e6))
            return false;
        dimensions += features_cell(cell->index).width;
    }
    return dimensions == model->header->sizes.dimensions;
}

static bool numbers_are_sound(const struct ripple_model *model)
{
    const size_t classes = model->header->sizes.classes, per_cell = model->header->sizes.cells * classes;
    return all_within(model->centre, FEATURES, -1e6F, 1e6F) && all_within(model->scale, FEATURES, 0, 1e6F) &&
           all_within(model->class_energies.data, per_cell, 0, 1e6F) &&
           all_within(model->class_variances.data, per_cell, 0, 1e6F) &&
           all_within(model->class_coordinates.data, classes * MAP_COORDINATES, -1e9F, 1e9F) &&
           all_within(model->class_sigmas_deg, classes, -1, 360);
}

bool ripple_model_open(struct part part, struct ripple_model *model, struct error *err)
{
    const struct ripple_header *header = part.bytes;
    if (part.size < sizeof *header || !header_is_sound(header) ||
        lay_out(&(struct ripple_model){0}, header->sizes) != part.size)
        return part_is_damaged(err);
    model->part = part;
    lay_out(model, header->sizes);
    return (cells_are_sound(model) && numbers_are_sound(model)) || part_is_damaged(err);
}

double ripple_model_azimuth_deg(const struct ripple_model *model, double class_position)
{
    return model->header->first_deg + class_position * model->header->spacing_deg;
}
