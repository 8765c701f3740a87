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

/* Tables whose header names the columns, as people head and type them. */

enum { TABLE_MOST_COLUMNS = 8, TABLE_UNREAD_BYTES = 128 };

struct unit {
    const char *text;
    double scale;
};

/* Each list ends with a zeroed entry. */
extern const struct unit DEGREES[], METRES[], SECONDS[], NO_UNITS[];

/* 0 if the text is not one of the units, in either case. A whole word may be in the plural. */
double unit_scale(const char *text, const struct unit *units);

/* Only letters and digits count in a heading, in either case. A unit may follow the name there, as in "Azimuth (deg)",
 * or a number in its cell. */
struct table_column {
    const char *name;
    const char *unit_name; /* for messages; NULL for a column of text */
    const struct unit *units;
    double lowest, highest;
    enum { TABLE_OPTIONAL, TABLE_NEEDED, TABLE_ONE_OF /* the header needs one of those so marked */ } need;
    const char *alias; /* or NULL */
};

/* A row under the header, by the form's columns. A cell that is absent or empty is "", and its number NaN. */
struct table_record {
    size_t line;
    const char *texts[TABLE_MOST_COLUMNS];
    double numbers[TABLE_MOST_COLUMNS];
};

struct table_form {
    const struct table_column *columns;
    size_t count;
    const char *header; /* follows "has no header", as in "such as 'x,y'" */
    bool (*visit)(void *context, const struct table_record *record, struct error *err); /* as a table_visitor */
    char *unread; /* gets the headings of the other columns, in TABLE_UNREAD_BYTES; may be NULL */
};

/* Leaves out titles above the header, and remarks. A later header, as where tables were joined, holds from there on. */
bool table_read_records(const char *path, const struct table_form *form, void *context, struct error *err);

#endif
