#include "table/quantity.h"

#include "core/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

const struct unit DEGREES[] = {{"\u00b0", 1}, {"\u00ba", 1}, {"deg", 1}, {"degree", 1}, {"degrees", 1}, {0}};
const struct unit METRES[] = {{"m", 1}, {"metres", 1}, {"meters", 1}, {"cm", 0.01}, {"mm", 0.001}, {0}};
const struct unit SECONDS[] = {{"s", 1}, {"sec", 1}, {"seconds", 1}, {"ms", 0.001}, {0}};
const struct unit NO_UNITS[] = {{0}};

/* 0 if the text is not one of the units. */
static double scale_of(const char *text, const struct unit *unit)
{
    while (unit->text && strcasecmp(text, unit->text) != 0)
        unit++;
    return unit->scale;
}

void heading_key(const char *cell, char key[HEADING_KEY_BYTES])
{
    size_t length = 0;
    for (; *cell && length < HEADING_KEY_BYTES - 1; cell++)
        if (isalnum((unsigned char)*cell))
            key[length++] = (char)tolower((unsigned char)*cell);
    key[length] = '\0';
}

double quantity_scale(const struct quantity *quantity, const char *key)
{
    if (!quantity->name || strncmp(key, quantity->name, strlen(quantity->name)) != 0)
        return 0;
    const char *unit = key + strlen(quantity->name);
    return *unit ? scale_of(unit, quantity->units) : 1;
}

bool quantity_read(const struct quantity *quantity, const char *cell, double scale, double *number, struct error *err)
{
    if (!*cell)
        return !quantity->is_needed || error_set(err, "the %s is missing", quantity->name);
    const char *rest = text_read_number(cell, number);
    char unit[32];
    snprintf(unit, sizeof unit, "%s", rest ? rest : "");
    scale = *unit ? scale_of(text_trim(unit), quantity->units) : scale;
    *number *= scale;
    return (rest && scale > 0 && *number >= quantity->lowest && *number <= quantity->highest) ||
           error_set(err, "the %s is '%.80s'; it must be %s from %.10g to %.10g%s", quantity->name,
                     text_is_printable(cell) ? cell : "not text", quantity->unit_name, quantity->lowest,
                     quantity->highest, quantity->is_needed ? "" : ", or empty");
}

struct quantities_reading {
    const struct quantity *quantities;
    size_t count;
    quantities_visitor *visit;
    void *context;
    size_t places[MOST_QUANTITIES], header_width; /* 0 until the header is found */
    double scales[MOST_QUANTITIES];               /* 0 if the column is absent */
    size_t title_rows;
};

/* Returns whether the row is a header. */
static bool read_header(struct quantities_reading *reading, const struct table_row *row, size_t *repeated)
{
    size_t places[MOST_QUANTITIES] = {0};
    double scales[MOST_QUANTITIES] = {0};
    for (size_t i = 0; i < row->count; i++) {
        char key[HEADING_KEY_BYTES];
        heading_key(row->cells[i], key);
        for (size_t q = 0; q < reading->count; q++)
            if (quantity_scale(&reading->quantities[q], key) > 0) {
                *repeated = scales[q] > 0 ? i + 1 : *repeated;
                scales[q] = quantity_scale(&reading->quantities[q], key);
                places[q] = i;
            }
    }
    for (size_t q = 0; q < reading->count; q++)
        if (reading->quantities[q].is_needed && scales[q] == 0)
            return false;
    memcpy(reading->places, places, sizeof places);
    memcpy(reading->scales, scales, sizeof scales);
    reading->header_width = row->width;
    return true;
}

static bool read_row(void *context, const struct table_row *row, struct error *err)
{
    struct quantities_reading *reading = context;
    size_t repeated = 0;
    if (read_header(reading, row, &repeated))
        return !repeated || error_set(err, "column %zu has the heading of an earlier one", repeated);
    if (!reading->header_width)
        return ++reading->title_rows <= MOST_TITLE_ROWS || error_set(err, "no header has come");
    if (*row->cells[0] == '#')
        return true;
    if (row->count > reading->header_width)
        return error_set(err, "the header has %zu cells, but this row has %zu%s", reading->header_width, row->count,
                         row->separator == ',' ? "; write numbers with a point" : "");
    double values[MOST_QUANTITIES];
    for (size_t q = 0; q < reading->count; q++) {
        values[q] = NAN;
        if (reading->scales[q] > 0 && !quantity_read(&reading->quantities[q], table_cell(row, reading->places[q]),
                                                     reading->scales[q], &values[q], err))
            return false;
    }
    return reading->visit(reading->context, values, err);
}

bool quantities_read(const char *path, const struct quantity *quantities, size_t count, const char *usual_header,
                     quantities_visitor *visit, void *context, struct error *err)
{
    struct quantities_reading reading = {quantities, count, visit, .context = context};
    const bool read = table_read(path, read_row, &reading, err);
    if (reading.header_width || (!read && reading.title_rows <= MOST_TITLE_ROWS))
        return read;
    return error_set(err, "%s has no header such as '%s'", table_name(path), usual_header);
}
