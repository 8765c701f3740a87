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

/* Columns of numbers with units, as people head and type them. */

enum { MOST_TITLE_ROWS = 100, MOST_QUANTITIES = 8, HEADING_KEY_BYTES = 24 };

struct unit {
    const char *text;
    double scale;
};

/* Each list ends with a zeroed entry. */
extern const struct unit DEGREES[], METRES[], SECONDS[], NO_UNITS[];

/* A unit may follow the name in the header, or a number in its cell. */
struct quantity {
    const char *name, *unit_name;
    const struct unit *units;
    double lowest, highest;
    bool is_needed;
};

/* Only letters and digits count in a heading, in either case: "Azimuth (deg)" is azimuthdeg. */
void heading_key(const char *cell, char key[HEADING_KEY_BYTES]);

/* The scale of the numbers under a heading, or 0 if that does not name the quantity. */
double quantity_scale(const struct quantity *quantity, const char *key);

/* An empty cell leaves the number as it is. */
bool quantity_read(const struct quantity *quantity, const char *cell, double scale, double *number, struct error *err);

/* A value for each quantity, which is NaN if the table lacks one that is not needed. As for table_visitor. */
typedef bool quantities_visitor(void *context, const double *values, struct error *err);

/* Visits the rows under a header that names the needed quantities. Other columns, and titles above it, are left out.
 * usual_header is for messages. */
bool quantities_read(const char *path, const struct quantity *quantities, size_t count, const char *usual_header,
                     quantities_visitor *visit, void *context, struct error *err);

#endif
