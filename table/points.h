/* Tables of points, a row each, in and out. */
#ifndef TABLE_POINTS_H
#define TABLE_POINTS_H

#include "core/embed/embedding.h"
#include "core/memory.h"
#include "table/table.h"

#include <stdio.h>

/* A column is named by its header, in any letter case, or by its number from 1. */
struct column_choice {
    const char *cloud; /* NULL for the one headed "cloud", if there is one */
    const char *const *ignored;
    size_t ignored_count;
    bool header;  /* the first row is the header, even if it holds numbers */
    bool lenient; /* a column that is named but absent is no error */
};

struct columns {
    size_t width;
    const char **names;   /* of all; NULL without a header */
    bool header_is_short; /* by one cell, as R writes it over rows that start with a label */
    size_t cloud;         /* width if there is none */
    size_t *used;         /* those that hold coordinates */
    size_t count;         /* of those */
};

/* A number in the file is origin[column] + unit * that in the set. So single precision serves for time stamps and for
 * wavelengths in metres alike. */
struct point_table {
    struct point_set set;
    struct columns columns;
    double *origin;
    double unit;
    const char *dropped[4]; /* columns that count the rows, and are named so */
    size_t dropped_count;
    size_t counter; /* the number, from 1, of one that counts them but is kept; or 0 */
};

/* With like, the table must have that one's columns, and takes its origin and unit; its clouds are not read. */
bool points_read(struct pool *pool, const char *path, const struct column_choice *choice,
                 const struct point_table *like, struct point_table *table, struct error *err);

/* Each writes CSV, a row for each of the table's, with a header if it had one. Columns past the coordinates are 0.
 * The stream keeps any failure. */
void points_write(FILE *stream, const struct point_table *table, struct matrix points);
void points_write_coordinates(FILE *stream, const struct point_table *table, struct matrix coordinates, size_t columns);

#endif
