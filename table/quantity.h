/* Columns of numbers with units, as people head and type them. */
#ifndef TABLE_QUANTITY_H
#define TABLE_QUANTITY_H

#include "table/table.h"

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
