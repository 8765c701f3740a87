/* What each column of a table of points is for. */
#ifndef TABLE_COLUMNS_H
#define TABLE_COLUMNS_H

#include "core/memory.h"
#include "table/table.h"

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

/* Whether a row that comes before any data is a title or a header. */
bool columns_is_heading(const struct column_choice *choice, const struct table_row *row);

/* Whether a heading names the columns better than the best before it, as a header does after a title and a row of
 * units does not after a header. */
bool columns_is_better_header(const struct column_choice *choice, const struct table_row *row,
                              const struct table_row *earlier);

/* Whether a row is the header that pandas gives unnamed columns: 0, 1, 2, 3 and so on, or an empty cell and then 0. */
bool columns_are_numbered(const struct table_row *row);

/* Whether a row of data, counted from 0, starts with what can only be a label: text, or the row's own number. */
bool columns_has_label(const struct table_row *row, size_t index);

/* Whether a column of this name that counts the rows is there only to count them. */
bool columns_names_counter(const char *name);

/* From the first row of data and the heading before it, which may have no cells and must outlive the result.
 * The row labels that pandas and R write are ignored. */
bool columns_assign(struct pool *pool, const struct column_choice *choice, const struct table_row *heading,
                    const struct table_row *first, struct columns *columns, struct error *err);

#endif
