/* Reading a table as people and spreadsheets save it: UTF-8 with or without a byte-order mark, any line ends, and
 * cells parted by tabs, semicolons, commas or (between values) spaces, whichever its first lines use.
 * core/text.h reads the numbers in it. */
#ifndef TABLE_TABLE_H
#define TABLE_TABLE_H

#include "core/error.h"

#include <stdio.h>

/* Cells have no quotes or blanks around them. Empty cells at the end are left off, and so are empty rows. */
struct table_row {
    char **cells; /* borrowed, but may be changed in place */
    size_t count;
    size_t width; /* the count with the empty cells at the end */
    size_t line;  /* on which it starts, from 1 */
    char separator;
    bool quotes_labels; /* the table's rows start with a quoted cell */
};

/* The cell in a column, counted from 0; empty past the end of the row. */
const char *table_cell(const struct table_row *row, size_t column);

/* Returning false, with err filled, ends the reading. The file and line are put before the message. */
typedef bool table_visitor(void *context, const struct table_row *row, struct error *err);

/* Visits each row in turn, titles and headers too, in constant memory. The path "-" is standard input. */
bool table_read(const char *path, table_visitor *visit, void *context, struct error *err);

/* How messages name the file. */
const char *table_name(const char *path);

/* Writes text as a quoted cell that no spreadsheet runs as a formula. The stream keeps any failure. */
void table_write_text(FILE *stream, const char *text);

/* The text of a cell that may have been written so. */
const char *table_read_text(const char *cell);

#endif
