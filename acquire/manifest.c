#include "acquire/manifest.h"

#include "core/limits.h"
#include "core/text.h"
#include "table/table.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum column { FILE_COLUMN, AZIMUTH_COLUMN, CLOUD_COLUMN, PART_COLUMN, OTHER_COLUMN };
enum { MOST_TITLE_ROWS = 100, LARGEST_AZIMUTH_DEG = 720 };
static const size_t ABSENT = SIZE_MAX;

struct reading {
    struct manifest *manifest;
    const char *path;
    size_t places[OTHER_COLUMN]; /* of the columns in a row */
    size_t header_width;         /* 0 until the header is found */
    size_t title_rows, room;
};

/* Only letters and digits count, in either case: "Azimuth (deg)" is azimuth_deg. */
static enum column column_named(const char *cell)
{
    static const struct {
        const char *name;
        enum column column;
    } names[] = {{"file", FILE_COLUMN},       {"filename", FILE_COLUMN},          {"azimuthdeg", AZIMUTH_COLUMN},
                 {"azimuth", AZIMUTH_COLUMN}, {"azimuthdegrees", AZIMUTH_COLUMN}, {"cloud", CLOUD_COLUMN},
                 {"pinnasweep", PART_COLUMN}};
    char name[24] = "";
    for (size_t length = 0; *cell && length < sizeof name - 1; cell++)
        if (isalnum((unsigned char)*cell))
            name[length++] = (char)tolower((unsigned char)*cell);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i].name) == 0)
            return names[i].column;
    return OTHER_COLUMN;
}

static bool is_header(const struct table_row *row)
{
    bool has[OTHER_COLUMN + 1] = {false};
    for (size_t i = 0; i < row->count; i++)
        has[column_named(row->cells[i])] = true;
    return has[FILE_COLUMN] && (has[AZIMUTH_COLUMN] || has[CLOUD_COLUMN]);
}

/* A later header, as where two manifests were joined, holds from there on. */
static bool read_header(struct reading *reading, const struct table_row *row, struct error *err)
{
    char *ignored = reading->manifest->ignored_columns;
    const size_t room = sizeof reading->manifest->ignored_columns;
    *ignored = '\0';
    for (size_t column = 0; column < OTHER_COLUMN; column++)
        reading->places[column] = ABSENT;
    for (size_t i = 0; i < row->count; i++) {
        const enum column column = column_named(row->cells[i]);
        if (column != OTHER_COLUMN && reading->places[column] != ABSENT)
            return error_set(err, "columns %zu and %zu are both '%.80s'", reading->places[column] + 1, i + 1,
                             row->cells[i]);
        if (column != OTHER_COLUMN)
            reading->places[column] = i;
        else if (*row->cells[i] && text_is_printable(row->cells[i]))
            snprintf(ignored + strlen(ignored), room - strlen(ignored), "%s%s", *ignored ? ", " : "", row->cells[i]);
    }
    reading->header_width = row->width;
    return true;
}

static bool check_shape(const struct reading *reading, const struct table_row *row, struct error *err)
{
    const size_t azimuth_at = reading->places[AZIMUTH_COLUMN], cloud_at = reading->places[CLOUD_COLUMN];
    const char *whole = table_cell(row, azimuth_at), *next = *whole ? table_cell(row, azimuth_at + 1) : "";
    if (row->width > reading->header_width && row->separator == ',' && isdigit((unsigned char)*next) &&
        !strchr(whole, '.'))
        return error_set(err,
                         "there are more cells than the header has; if %.20s,%.20s is one azimuth, write it with "
                         "a point",
                         whole, next);
    if (row->count > reading->header_width || (cloud_at != ABSENT && row->width <= cloud_at))
        return error_set(err, "the header has %zu cells, but this row has %zu", reading->header_width, row->width);
    for (size_t column = 0; column < OTHER_COLUMN; column++)
        if (!text_is_printable(table_cell(row, reading->places[column])))
            return error_set(err, "cell %zu is not UTF-8 text on one line; save the table as CSV UTF-8",
                             reading->places[column] + 1);
    return true;
}

static bool is_degree_unit(const char *text)
{
    static const char *const units[] = {"", "\u00b0", "\u00ba", "deg", "degree", "degrees"};
    text += strncmp(text, "\u00a0", 2) == 0 ? 2 : strspn(text, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(text, units[i]) == 0)
            return true;
    return false;
}

static bool read_azimuth(const char *cell, double *azimuth_deg, struct error *err)
{
    *azimuth_deg = NAN;
    if (!*cell)
        return true;
    const char *unit = text_read_number(cell, azimuth_deg);
    return (unit && is_degree_unit(unit) && fabs(*azimuth_deg) <= LARGEST_AZIMUTH_DEG) ||
           error_set(err, "the azimuth is '%.80s'; it must be degrees from -%d to %d, or empty if it is not known",
                     cell, LARGEST_AZIMUTH_DEG, LARGEST_AZIMUTH_DEG);
}

static bool read_part(const char *cell, int *part, struct error *err)
{
    double number = 0;
    if (*cell && !(text_to_number(cell, &number) && number == floor(number) && fabs(number) < INT_MAX))
        return error_set(err, "pinna_sweep is '%.80s'; it must be a whole number", cell);
    *part = (int)number;
    return true;
}

static bool read_file(struct reading *reading, const char *cell, struct manifest_row *entry, struct error *err)
{
    if (!*cell)
        return error_set(err, "no file is named");
    const bool absolute = *cell == '/' || *cell == '\\';
    const char *last_slash = strrchr(reading->path, '/'), *folder = last_slash ? reading->path : "./";
    /* A bare "-" would be standard input. */
    const size_t folder_bytes = absolute ? 0 : last_slash ? (size_t)(last_slash + 1 - folder) : *cell == '-' ? 2 : 0;
    const size_t bytes = folder_bytes + strlen(cell) + 1;
    if (bytes > PATH_MAX)
        return error_set(err, "the file's name is longer than %d bytes", PATH_MAX);
    char *path = POOL_NEW(&reading->manifest->pool, char, bytes);
    if (!pool_ok(&reading->manifest->pool, err))
        return false;
    snprintf(path, bytes, "%.*s%s", (int)folder_bytes, folder, cell);
    for (char *slash = path + folder_bytes; (slash = strchr(slash, '\\'));)
        *slash = '/';
    entry->path = path;
    entry->file = path + folder_bytes;
    return true;
}

static bool read_cloud(struct reading *reading, const char *cell, struct manifest_row *entry, struct error *err)
{
    if (!*cell && isnan(entry->azimuth_deg))
        return error_set(err, "%.200s has neither an azimuth nor a cloud", entry->file);
    cell = table_read_text(cell);
    if (strlen(cell) > LIMIT_NAME_BYTES)
        return error_set(err, "the cloud's name is longer than %d bytes", LIMIT_NAME_BYTES);
    char room[TAKES_NAME_BYTES];
    const char *name = *cell ? cell : takes_name_for(entry->azimuth_deg, room);
    entry->cloud = pool_copy_text(&reading->manifest->pool, name);
    return pool_ok(&reading->manifest->pool, err);
}

static bool append(struct reading *reading, struct manifest_row entry, struct error *err)
{
    struct manifest *manifest = reading->manifest;
    if (manifest->count == LIMIT_TAKES)
        return error_set(err, "there are more than the limit of %d takes", LIMIT_TAKES);
    if (manifest->count == reading->room) {
        reading->room = 2 * reading->room + 64;
        struct manifest_row *rows = memory_resize(manifest->rows, reading->room, sizeof entry, err);
        if (!rows)
            return false;
        manifest->rows = rows;
    }
    manifest->rows[manifest->count++] = entry;
    return true;
}

static bool refuse_without_header(struct error *err)
{
    return error_set(err, "no header names the columns: it needs file, and azimuth_deg or cloud or both");
}

static bool on_row(void *context, const struct table_row *row, struct error *err)
{
    struct reading *reading = context;
    if (is_header(row))
        return read_header(reading, row, err);
    if (!reading->header_width)
        return ++reading->title_rows <= MOST_TITLE_ROWS || refuse_without_header(err);
    if (row->cells[0][0] == '#' && (row->width == 1 || row->cells[0][1] == ' '))
        return true;
    const size_t *places = reading->places;
    struct manifest_row entry = {.line = row->line};
    return check_shape(reading, row, err) && read_file(reading, table_cell(row, places[FILE_COLUMN]), &entry, err) &&
           read_azimuth(table_cell(row, places[AZIMUTH_COLUMN]), &entry.azimuth_deg, err) &&
           read_cloud(reading, table_cell(row, places[CLOUD_COLUMN]), &entry, err) &&
           read_part(table_cell(row, places[PART_COLUMN]), &entry.part, err) && append(reading, entry, err);
}

static int by_part_and_line(const void *a, const void *b)
{
    const struct manifest_row *first = a, *second = b;
    if (first->part != second->part)
        return first->part < second->part ? -1 : 1;
    return (first->line > second->line) - (first->line < second->line);
}

/* Names that differ only in case come next to each other. */
static int by_part_and_cloud(const void *a, const void *b)
{
    const struct manifest_row *first = a, *second = b;
    const int loose = strcasecmp(first->cloud, second->cloud),
              order = loose ? loose : strcmp(first->cloud, second->cloud);
    return order && first->part == second->part ? order : by_part_and_line(a, b);
}

static bool check_names(const char *name, const struct manifest_row *row, const struct manifest_row *other,
                        struct error *err)
{
    return strcasecmp(row->cloud, other->cloud) != 0 || takes_azimuths_differ(row->azimuth_deg, other->azimuth_deg) ||
           error_set(err,
                     "%s, line %zu: cloud '%s' differs only in case from '%s' on line %zu; spell them alike, or "
                     "rename one",
                     name, row->line, row->cloud, other->cloud, other->line);
}

/* Gives all rows of one cloud the azimuth that any of them has. */
static bool share_azimuth(const char *name, struct manifest_row *rows, size_t count, struct error *err)
{
    const struct manifest_row *pivot = rows;
    for (const struct manifest_row *row = rows; row < rows + count; row++) {
        pivot = isnan(pivot->azimuth_deg) ? row : pivot;
        if (takes_azimuths_differ(row->azimuth_deg, pivot->azimuth_deg))
            return error_set(err, "%s, line %zu: cloud '%s' has two azimuths: %.10g here, and %.10g on line %zu", name,
                             row->line, row->cloud, row->azimuth_deg, pivot->azimuth_deg, pivot->line);
    }
    for (size_t i = 0; i < count; i++)
        rows[i].azimuth_deg = pivot->azimuth_deg;
    return true;
}

static bool settle_clouds(struct manifest *manifest, struct error *err)
{
    const char *name = manifest->name;
    struct manifest_row *rows = manifest->rows;
    const size_t count = manifest->count;
    size_t lone_clouds = 0;
    qsort(rows, count, sizeof *rows, by_part_and_cloud);
    for (size_t first = 0, end = 0, clouds = 0; first < count; first = end) {
        while (end < count && rows[end].part == rows[first].part && strcmp(rows[end].cloud, rows[first].cloud) == 0)
            end++;
        clouds = first && rows[first].part == rows[first - 1].part ? clouds + 1 : 1;
        if (clouds > LIMIT_CLOUDS)
            return error_set(err, "%s, line %zu: there are more than the limit of %d clouds", name, rows[first].line,
                             LIMIT_CLOUDS);
        if (!share_azimuth(name, rows + first, end - first, err) ||
            (clouds > 1 && !check_names(name, rows + first - 1, rows + first, err)))
            return false;
        lone_clouds += end - first == 1;
        manifest->lone = end - first == 1 ? rows[first] : manifest->lone;
    }
    if (2 * lone_clouds > count)
        manifest->lone.line = 0;
    qsort(rows, count, sizeof *rows, by_part_and_line);
    return true;
}

bool manifest_read(const char *path, struct manifest *manifest, struct error *err)
{
    *manifest = (struct manifest){.name = table_name(path)};
    struct reading reading = {.manifest = manifest, .path = path};
    if (!table_read(path, on_row, &reading, err))
        return false;
    if (!reading.header_width && reading.title_rows)
        return refuse_without_header(err) || error_prefix(err, "%s", manifest->name);
    if (!manifest->count)
        return error_set(err, "%s is empty: it lists no takes", manifest->name);
    return settle_clouds(manifest, err);
}

void manifest_release(struct manifest *manifest)
{
    free(manifest->rows);
    pool_release(&manifest->pool);
}

void manifest_write_header(FILE *stream, bool with_sweeps)
{
    fprintf(stream, "file,azimuth_deg,cloud%s\n", with_sweeps ? ",pinna_sweep" : "");
}

void manifest_write_row(FILE *stream, bool with_sweeps, const char *file, const struct take *take)
{
    fprintf(stream, "%s,", file);
    if (!isnan(take->azimuth_deg))
        fprintf(stream, "%.15g", take->azimuth_deg);
    fputc(',', stream);
    table_write_text(stream, take->cloud);
    if (with_sweeps)
        fprintf(stream, ",%lld", (long long)take->sweep_id);
    fputc('\n', stream);
}
