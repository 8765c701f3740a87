#include "core/ripple/model.h"

#include "core/angle.h"

#include <string.h>

/* Points each array into the part, and returns the size that they need. */
static size_t lay_out(struct ripple_model *model, struct ripple_sizes sizes)
{
    struct part_cursor cursor = {model->part.bytes, 0};
    model->header = PART_NEXT(&cursor, struct ripple_header, 1);
    model->cells = PART_NEXT(&cursor, struct ripple_cell, sizes.cells);
    model->centre = PART_NEXT(&cursor, float, FEATURES);
    model->scale = PART_NEXT(&cursor, float, FEATURES);
    model->classes = PART_NEXT(&cursor, struct ripple_class, sizes.classes);
    model->class_means = part_next(&cursor, (size_t)sizes.dimensions * sizes.classes, sizeof(int16_t));
    model->class_energies = part_next_matrix(&cursor, sizes.classes, sizes.cells);
    model->class_variances = part_next_matrix(&cursor, sizes.classes, sizes.cells);
    model->class_coordinates = part_next_matrix(&cursor, sizes.classes, MAP_COORDINATES);
    return cursor.used;
}

/* Returns the number of dimensions. */
static size_t index_cells(struct ripple_model *model, const struct ripple_cell *cells, size_t count)
{
    model->starts[0] = model->ripple_cells = 0;
    for (size_t c = 0; c < count; c++) {
        const struct cell shape = model->shapes[c] = features_cell(cells[c].index);
        model->starts[c + 1] = model->starts[c] + (shape.width + RIPPLE_LANES - 1) / RIPPLE_LANES * RIPPLE_LANES;
        model->ripple_cells += shape.of_ripple;
    }
    return model->starts[count];
}

bool ripple_model_create(struct pool *pool, struct ripple_sizes sizes, const struct ripple_cell *cells,
                         struct ripple_model *model, struct error *err)
{
    *model = (struct ripple_model){0};
    sizes.dimensions = (uint32_t)index_cells(model, cells, sizes.cells);
    if (!part_new(pool, lay_out(model, sizes), &model->part, err))
        return false;
    lay_out(model, sizes);
    *model->header = (struct ripple_header){sizes, .mirror_axis_deg = NAN};
    memcpy(model->cells, cells, sizes.cells * sizeof *cells);
    return true;
}

static bool header_is_sound(const struct ripple_header *header)
{
    const struct ripple_sizes sizes = header->sizes;
    return within(sizes.cells, 1, CELLS) && sizes.dimensions <= RIPPLE_MOST_DIMENSIONS &&
           within(sizes.classes, 2, RIPPLE_MOST_CLASSES) && sizes.closed <= 1 && within(header->first_deg, -1e4, 1e4) &&
           within(header->spacing_deg, 1e-6, 180) && within(header->take_seconds, 0.01, 1e3) &&
           within(header->clean_share, 0, 0.99) && within(header->least_strength, 1e-3, 1e3) &&
           within(header->usual_fit, 1e-3, 1e3) && within(header->sigma_gain, 1, 1e3) &&
           (isnan(header->mirror_axis_deg) || within(header->mirror_axis_deg, -1e4, 1e4));
}

static bool cells_are_sound(struct ripple_model *model)
{
    const struct ripple_sizes sizes = model->header->sizes;
    for (const struct ripple_cell *cell = model->cells; cell < model->cells + sizes.cells; cell++)
        if (cell->index >= CELLS || (cell > model->cells && cell->index <= cell[-1].index) ||
            !within(cell->signal, 1e-9, 1e6) || !within(cell->noise, 1e-9, 1e6))
            return false;
    return index_cells(model, model->cells, sizes.cells) == sizes.dimensions;
}

static bool classes_are_sound(const struct ripple_model *model)
{
    const size_t classes = model->header->sizes.classes, per_cell = model->header->sizes.cells * classes;
    for (const struct ripple_class *about = model->classes; about < model->classes + classes; about++)
        if (!within(about->sigma_deg, -1, 360) || !within(about->step_deg, 1e-6, 360) ||
            !within(about->coherent_deg_hz, 0, 1e6) || !within(about->least_noise_deg, 0, 360))
            return false;
    return all_within(model->class_energies.data, per_cell, 0, 1e6F) &&
           all_within(model->class_variances.data, per_cell, 0, 1e6F) &&
           all_within(model->class_coordinates.data, classes * MAP_COORDINATES, -1e9F, 1e9F);
}

bool ripple_model_open(struct part part, struct ripple_model *model, struct error *err)
{
    const struct ripple_header *header = part.bytes;
    *model = (struct ripple_model){0};
    if (part.size < sizeof *header || !header_is_sound(header) || lay_out(model, header->sizes) != part.size)
        return part_is_damaged(err);
    model->part = part;
    lay_out(model, header->sizes);
    return (cells_are_sound(model) && all_within(model->centre, FEATURES, -1e6F, 1e6F) &&
            all_within(model->scale, FEATURES, 0, 1e6F) && classes_are_sound(model)) ||
           part_is_damaged(err);
}

size_t ripple_model_band_end(const struct ripple_model *model, size_t first, size_t end, double top_hz)
{
    while (first < end && model->shapes[first].top_hz <= top_hz)
        first++;
    return first;
}

double ripple_model_azimuth_deg(const struct ripple_model *model, double class_position)
{
    return model->header->first_deg + class_position * model->header->spacing_deg;
}

size_t ripple_model_nearest_class(const struct ripple_model *model, double azimuth_deg)
{
    const double last = model->header->sizes.classes - 1;
    const double turn_deg = angle_turn(ripple_model_azimuth_deg(model, last / 2), azimuth_deg);
    return (size_t)fmin(fmax(round(last / 2 + turn_deg / model->header->spacing_deg), 0), last);
}

double ripple_model_apart_deg(const struct ripple_model *model, size_t one, size_t other)
{
    const struct ripple_sizes sizes = model->header->sizes;
    const size_t apart = one > other ? one - other : other - one;
    return model->header->spacing_deg * (double)(sizes.closed ? MIN(apart, sizes.classes - apart) : apart);
}
