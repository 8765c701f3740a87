/* Classes unpacked for arithmetic. */
#ifndef CORE_RIPPLE_CLASS_TABLE_H
#define CORE_RIPPLE_CLASS_TABLE_H

#include "core/ripple/model.h"

/* Some of a model's classes, a column each. */
struct class_table {
    struct matrix means;               /* dimensions x classes */
    struct matrix energies, variances; /* cells x classes */
};

struct class_table class_table_new(struct pool *pool, const struct ripple_model *model, size_t classes);

/* Copies count classes, every stride-th from first on, into the table's first columns, and returns those. The last
 * class is followed by class 0. */
struct class_table class_table_fill(struct class_table table, const struct ripple_model *model, size_t first,
                                    size_t stride, size_t count);

#endif
