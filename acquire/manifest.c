#include "acquire/manifest.h"

#include "core/text.h"
#include "table/table.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum column {
    FILE_COLUMN,
    AZIMUTH_COLUMN,
    CLOUD_COLUMN,
    DISTANCE_COLUMN,
    ELEVATION_COLUMN,
    START_COLUMN,
    END_COLUMN,
    PART_COLUMN,
    OTHER_COLUMN
};
static const size_t ABSENT = SIZE_MAX;

struct manifest_reading {
    struct manifest *manifest;
    const char *path;
    size_t places[OTHER_COLUMN]; /* of the columns in a row */
    double scales[OTHER_COLUMN]; /* of their numbers, by the unit in the header */
    size_t header_width;         /* 0 until the header is found */
    size_t title_rows;
};

struct column_name {
    const char *text;
    enum column column;
    double scale;
};

static const struct quantity quantities[OTHER_COLUMN] = {
    [AZIMUTH_COLUMN] = {"azimuth", "degrees", DEGREES, -720, 720, false},
    [DISTANCE_COLUMN] = {"distance", "metres", METRES, MANIFEST_NEAREST_M, MANIFEST_FARTHEST_M, false},
    [ELEVATION_COLUMN] = {"elevation", "degrees", DEGREES, -90, 90, false},
    [START_COLUMN] = {"start", "seconds", SECONDS, 0, 1e6, false},
    [END_COLUMN] = {"end", "seconds", SECONDS, 0, 1e6, false},
};

static struct column_name column_named(const char *cell)
{
    static const struct column_name others[] = {{"file", FILE_COLUMN, 1},
                                                {"filename", FILE_COLUMN, 1},
                                                {"cloud", CLOUD_COLUMN, 1},
                                                {"pinnasweep", PART_COLUMN, 1}};
    char name[HEADING_KEY_BYTES];
    heading_key(cell, name);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(name, others[i].text) == 0)
            return others[i];
    for (enum column column = 0; column < OTHER_COLUMN; column++)
        if (quantity_scale(&quantities[column], name) > 0)
            return (struct column_name){quantities[column].name, column, quantity_scale(&quantities[column], name)};
    return (struct column_name){.column = OTHER_COLUMN};
}

static bool is_header(const struct table_row *row)
{
    bool has[OTHER_COLUMN + 1] = {false};
    for (size_t i = 0; i < row->count; i++)
        has[column_named(row->cells[i]).column] = true;
    return has[FILE_COLUMN] && (has[AZIMUTH_COLUMN] || has[CLOUD_COLUMN]);
}

/* A later header, as where two manifests were joined, holds from there on. */
static bool read_header(struct manifest_reading *reading, const struct table_row *row, struct error *err)
{
    char *ignored = reading->manifest->ignored_columns;
    const size_t room = sizeof reading->manifest->ignored_columns;
    *ignored = '\0';
    for (size_t column = 0; column < OTHER_COLUMN; column++)
        reading->places[column] = ABSENT;
    for (size_t i = 0; i < row->count; i++) {
        const struct column_name name = column_named(row->cells[i]);
        const enum column column = name.column;
        if (column != OTHER_COLUMN && reading->places[column] != ABSENT)
            return error_set(err, "columns %zu and %zu are both '%.80s'", reading->places[column] + 1, i + 1,
                             row->cells[i]);
        if (column != OTHER_COLUMN) {
            reading->places[column] = i;
            reading->scales[column] = name.scale;
        } else if (*row->cells[i] && text_is_printable(row->cells[i]))
            snprintf(ignored + strlen(ignored), room - strlen(ignored), "%s%s", *ignored ? ", " : "", row->cells[i]);
    }
    reading->header_width = row->width;
    return true;
}

static bool check_shape(const struct manifest_reading *reading, const struct table_row *row, struct error *err)
{
    const size_t cloud_at = reading->places[CLOUD_COLUMN];
    for (size_t column = 0; column < OTHER_COLUMN && row->width > reading->header_width && row->separator == ',';
         column++) {
        const size_t at = reading->places[column];
        const char *whole = table_cell(row, at), *next = *whole ? table_cell(row, at + 1) : "";
        if (quantities[column].name && isdigit((unsigned char)*next) && !strchr(whole, '.'))
            return error_set(
                err, "there are more cells than the header has; if %.20s,%.20s is one %s, write it with a point", whole,
                next, quantities[column].name);
    }
    if (row->count > reading->header_width || (cloud_at != ABSENT && row->width <= cloud_at))
        return error_set(err, "the header has %zu cells, but this row has %zu", reading->header_width, row->width);
    for (size_t column = 0; column < OTHER_COLUMN; column++)
        if (!text_is_printable(table_cell(row, reading->places[column])))
            return error_set(err, "cell %zu is not UTF-8 text on one line; save the table as CSV UTF-8",
                             reading->places[column] + 1);
    return true;
}

static bool read_quantity(const struct manifest_reading *reading, const struct table_row *row, enum column column,
                          double *number, struct error *err)
{
    return quantity_read(&quantities[column], table_cell(row, reading->places[column]), reading->scales[column], number,
                         err);
}

static bool read_quantities(const struct manifest_reading *reading, const struct table_row *row,
                            struct manifest_row *entry, struct error *err)
{
    struct file_excerpt *excerpt = &entry->excerpt;
    entry->azimuth_deg = entry->distance_m = entry->elevation_deg = NAN;
    excerpt->end_s = INFINITY;
    return read_quantity(reading, row, AZIMUTH_COLUMN, &entry->azimuth_deg, err) &&
           read_quantity(reading, row, DISTANCE_COLUMN, &entry->distance_m, err) &&
           read_quantity(reading, row, ELEVATION_COLUMN, &entry->elevation_deg, err) &&
           read_quantity(reading, row, START_COLUMN, &excerpt->start_s, err) &&
           read_quantity(reading, row, END_COLUMN, &excerpt->end_s, err) &&
           (excerpt->end_s > excerpt->start_s ||
            error_set(err, "the end, %.10g s, is not after the start, %.10g s", excerpt->end_s, excerpt->start_s));
}

static bool read_part(const char *cell, int *part, struct error *err)
{
    double number = 0;
    if (*cell && !(text_to_number(cell, &number) && number == floor(number) && fabs(number) < INT_MAX))
        return error_set(err, "pinna_sweep is '%.80s'; it must be a whole number", cell);
    *part = (int)number;
    return true;
}

static bool read_file(struct manifest_reading *reading, const char *cell, struct manifest_row *entry, struct error *err)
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
    entry->excerpt.path = path;
    entry->file = path + folder_bytes;
    return true;
}

static bool read_cloud(struct manifest_reading *reading, const char *cell, struct manifest_row *entry,
                       struct error *err)
{
    char name[LIMIT_NAME_BYTES + 1];
    if (!name_normalise(table_read_text(cell), name, err))
        return false;
    if (!*name && isnan(entry->azimuth_deg))
        return error_set(err, "%.200s has neither an azimuth nor a cloud", entry->file);
    entry->cloud = *name ? pool_copy_text(&reading->manifest->pool, name) : NULL;
    return pool_ok(&reading->manifest->pool, err);
}

bool manifest_append(struct manifest *manifest, struct manifest_row row, struct error *err)
{
    if (manifest->count == LIMIT_TAKES)
        return error_set(err, "there are more than the limit of %d takes", LIMIT_TAKES);
    if (manifest->count == manifest->room) {
        struct manifest_row *rows = memory_resize(manifest->rows, 2 * manifest->room + 64, sizeof row, err);
        if (!rows)
            return false;
        manifest->rows = rows;
        manifest->room = 2 * manifest->room + 64;
    }
    manifest->rows[manifest->count++] = row;
    return true;
}

static bool refuse_without_header(struct error *err)
{
    return error_set(err, "no header names the columns: it needs file, and azimuth_deg or cloud or both");
}

static bool on_row(void *context, const struct table_row *row, struct error *err)
{
    struct manifest_reading *reading = context;
    if (is_header(row))
        return read_header(reading, row, err);
    if (!reading->header_width)
        return ++reading->title_rows <= MOST_TITLE_ROWS || refuse_without_header(err);
    if (row->cells[0][0] == '#' && (row->width == 1 || row->cells[0][1] == ' '))
        return true;
    const size_t *places = reading->places;
    struct manifest_row entry = {.line = row->line};
    return check_shape(reading, row, err) && read_file(reading, table_cell(row, places[FILE_COLUMN]), &entry, err) &&
           read_quantities(reading, row, &entry, err) &&
           read_cloud(reading, table_cell(row, places[CLOUD_COLUMN]), &entry, err) &&
           read_part(table_cell(row, places[PART_COLUMN]), &entry.part, err) &&
           manifest_append(reading->manifest, entry, err);
}

bool manifest_read(const char *path, struct manifest *manifest, struct error *err)
{
    *manifest = (struct manifest){.name = table_name(path), .row_word = "line"};
    struct manifest_reading reading = {.manifest = manifest, .path = path};
    if (!table_read(path, on_row, &reading, err))
        return false;
    if (!reading.header_width && reading.title_rows)
        return refuse_without_header(err) || error_prefix(err, "%s", manifest->name);
    return manifest->count || error_set(err, "%s is empty: it lists no takes", manifest->name);
}

void manifest_release(struct manifest *manifest)
{
    free(manifest->rows);
    pool_release(&manifest->pool);
}

bool manifest_row_is_slice(const struct manifest_row *row)
{
    return row->excerpt.path && (row->excerpt.start_s > 0 || isfinite(row->excerpt.end_s));
}

bool manifest_blame(const struct manifest *manifest, const struct manifest_row *row, struct error *err)
{
    return error_prefix(err, "%s, %s %zu", manifest->name, manifest->row_word, row->line);
}

void manifest_write_header(FILE *stream, struct manifest_extras extras)
{
    fprintf(stream, "file,azimuth_deg,cloud%s%s%s%s\n", extras.distance ? ",distance_m" : "",
            extras.elevation ? ",elevation_deg" : "", extras.sweep ? ",pinna_sweep" : "", extras.end ? ",end_s" : "");
}

static void write_number(FILE *stream, double number)
{
    fputc(',', stream);
    if (!isnan(number))
        fprintf(stream, "%.15g", number);
}

void manifest_write_row(FILE *stream, struct manifest_extras extras, const char *file, const struct take *take)
{
    fputs(file, stream);
    write_number(stream, take->azimuth_deg);
    fputc(',', stream);
    table_write_text(stream, take->cloud);
    if (extras.distance)
        write_number(stream, take->distance_m > 0 ? take->distance_m : NAN);
    if (extras.elevation)
        write_number(stream, take->elevation_deg);
    if (extras.sweep)
        write_number(stream, (double)take->sweep_id);
    if (extras.end)
        write_number(stream, take->kind == TAKE_SLICE ? (double)take->sound.frames / take->sound.rate_hz : NAN);
    fputc('\n', stream);
}

static struct cloud_labels labels_of(const struct manifest_row *row)
{
    return (struct cloud_labels){row->azimuth_deg, row->distance_m, row->elevation_deg};
}

/* A name tells the distance or the elevation only if the manifest has several. */
static bool name_clouds(struct manifest *manifest, struct error *err)
{
    struct manifest_row *const rows = manifest->rows, *const end = rows + manifest->count;
    double nearest_m = NAN, farthest_m = NAN;
    bool elevations = false;
    for (const struct manifest_row *row = rows; row < end; row++) {
        nearest_m = fmin(nearest_m, row->distance_m);
        farthest_m = fmax(farthest_m, row->distance_m);
        elevations |=
            fabs(row->elevation_deg) > 0 ? row->elevation_deg != rows->elevation_deg : fabs(rows->elevation_deg) > 0;
    }
    for (struct manifest_row *row = rows; row < end; row++) {
        if (row->cloud)
            continue;
        char name[3 * TAKES_NAME_BYTES];
        takes_name_for(row->azimuth_deg, name);
        if (elevations && fabs(row->elevation_deg) > 0)
            snprintf(name + strlen(name), TAKES_NAME_BYTES, "_el%.10g", row->elevation_deg);
        if (nearest_m < farthest_m && row->distance_m > 0)
            snprintf(name + strlen(name), TAKES_NAME_BYTES, "_%.10gm", row->distance_m);
        row->cloud = pool_copy_text(&manifest->pool, name);
    }
    return pool_ok(&manifest->pool, err);
}

static int by_part_and_line(const void *a, const void *b)
{
    const struct manifest_row *first = a, *second = b;
    if (first->part != second->part)
        return first->part < second->part ? -1 : 1;
    return (first->line > second->line) - (first->line < second->line);
}

/* Slices come last and in the order of their files, since going back can take a pass through a compressed file. */
static int in_reading_order(const void *a, const void *b)
{
    const struct manifest_row *first = a, *second = b;
    const int sliced = manifest_row_is_slice(first), by_kind = sliced - manifest_row_is_slice(second);
    const int order = by_kind || !sliced ? by_kind : excerpt_compare(first->excerpt, second->excerpt);
    return order && first->part == second->part ? order : by_part_and_line(a, b);
}

/* Names that differ only in case come next to each other. */
static int by_part_and_cloud(const void *a, const void *b)
{
    const struct manifest_row *first = a, *second = b;
    const int loose = strcasecmp(first->cloud, second->cloud),
              order = loose ? loose : strcmp(first->cloud, second->cloud);
    return order && first->part == second->part ? order : by_part_and_line(a, b);
}

static bool check_names(const struct manifest *manifest, const struct manifest_row *row,
                        const struct manifest_row *other, struct error *err)
{
    return strcasecmp(row->cloud, other->cloud) != 0 || cloud_labels_conflict(labels_of(row), labels_of(other)).what ||
           error_set(err, "cloud '%s' differs only in case from '%s' on line %zu; spell them alike, or rename one",
                     row->cloud, other->cloud, other->line) ||
           manifest_blame(manifest, row, err);
}

/* The row conflicts with one of those from first on. */
static bool refuse_second_place(const struct manifest *manifest, const struct manifest_row *first,
                                const struct manifest_row *row, struct error *err)
{
    struct label_conflict conflict;
    while (!(conflict = cloud_labels_conflict(labels_of(row), labels_of(first))).what)
        first++;
    return error_set(err, "cloud '%s' has two %s: %.10g here, and %.10g on line %zu", row->cloud, conflict.what,
                     conflict.first, conflict.second, first->line) ||
           manifest_blame(manifest, row, err);
}

static double given_or(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

static bool share_place(const struct manifest *manifest, struct manifest_row *rows, size_t count, struct error *err)
{
    struct cloud_labels place = labels_of(rows);
    for (const struct manifest_row *row = rows; row < rows + count; row++) {
        if (cloud_labels_conflict(labels_of(row), place).what)
            return refuse_second_place(manifest, rows, row, err);
        place = (struct cloud_labels){given_or(place.azimuth_deg, row->azimuth_deg),
                                      given_or(place.distance_m, row->distance_m),
                                      given_or(place.elevation_deg, row->elevation_deg)};
    }
    for (struct manifest_row *row = rows; row < rows + count; row++) {
        row->azimuth_deg = place.azimuth_deg;
        row->distance_m = given_or(place.distance_m, 0);
        row->elevation_deg = given_or(place.elevation_deg, 0);
        row->cloud_rows = count;
    }
    return true;
}

bool manifest_form_clouds(struct manifest *manifest, size_t most_clouds, struct error *err)
{
    struct manifest_row *rows = manifest->rows;
    const size_t count = manifest->count;
    if (!name_clouds(manifest, err))
        return false;
    qsort(rows, count, sizeof *rows, by_part_and_cloud);
    for (size_t first = 0, end = 0, clouds = 0; first < count; first = end) {
        while (end < count && rows[end].part == rows[first].part && strcmp(rows[end].cloud, rows[first].cloud) == 0)
            end++;
        clouds = first && rows[first].part == rows[first - 1].part ? clouds + 1 : 1;
        if (clouds > most_clouds)
            return error_set(err, "there are more than the limit of %zu clouds", most_clouds) ||
                   manifest_blame(manifest, rows + first, err);
        if (!share_place(manifest, rows + first, end - first, err) ||
            (clouds > 1 && !check_names(manifest, rows + first - 1, rows + first, err)))
            return false;
    }
    qsort(rows, count, sizeof *rows, in_reading_order);
    return true;
}

const struct manifest_row *manifest_lone_row(const struct manifest *manifest)
{
    const struct manifest_row *lone = NULL;
    size_t count = 0;
    for (const struct manifest_row *row = manifest->rows; row < manifest->rows + manifest->count; row++)
        if (row->cloud_rows == 1 && !count++)
            lone = row;
    return 2 * count > manifest->count ? NULL : lone;
}
