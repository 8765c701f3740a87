#include "core/ripple/class_table.h"

#include "core/vector.h"

struct class_table class_table_new(struct pool *pool, const struct ripple_model *model, size_t classes)
{
    const struct ripple_sizes sizes = model->header->sizes;
    return (struct class_table){matrix_new(pool, sizes.dimensions, classes), matrix_new(pool, sizes.cells, classes),
                                matrix_new(pool, sizes.cells, classes)};
}

VECTORISED static void copy_run(struct class_table table, size_t column, const struct ripple_model *model, size_t first,
                                size_t stride, size_t count)
{
    for (size_t d = 0; d < table.means.rows; d++) {
        const int16_t *from = model->class_means + d * model->header->sizes.classes + first;
        float *to = matrix_row(table.means, d) + column;
        for (size_t i = 0; i < count; i++)
            to[i] = (float)from[i * stride] / RIPPLE_MEAN_UNIT;
    }
    for (size_t c = 0; c < table.energies.rows; c++)
        for (size_t i = 0; i < count; i++) {
            matrix_row(table.energies, c)[column + i] = matrix_row(model->class_energies, c)[first + i * stride];
            matrix_row(table.variances, c)[column + i] = matrix_row(model->class_variances, c)[first + i * stride];
        }
}

struct class_table class_table_fill(struct class_table table, const struct ripple_model *model, size_t first,
                                    size_t stride, size_t count)
{
    const size_t classes = model->header->sizes.classes;
    const size_t before_end = MIN(count, (classes - first + stride - 1) / stride);
    table = (struct class_table){matrix_view(table.means.data, table.means.rows, count),
                                 matrix_view(table.energies.data, table.energies.rows, count),
                                 matrix_view(table.variances.data, table.variances.rows, count)};
    copy_run(table, 0, model, first, stride, before_end);
    if (before_end < count)
        copy_run(table, before_end, model, first + before_end * stride - classes, stride, count - before_end);
    return table;
}
