#include "acquire/manifest.h"

#include "core/text.h"
#include "table/table.h"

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
};

static const struct table_column columns[] = {
    [FILE_COLUMN] = {"file", .units = NO_UNITS, .need = TABLE_NEEDED, .alias = "filename"},
    [AZIMUTH_COLUMN] = {"azimuth", "degrees", DEGREES, -720, 720, .need = TABLE_ONE_OF},
    [CLOUD_COLUMN] = {"cloud", .units = NO_UNITS, .need = TABLE_ONE_OF},
    [DISTANCE_COLUMN] = {"distance", "metres", METRES, MANIFEST_NEAREST_M, .highest = MANIFEST_FARTHEST_M},
    [ELEVATION_COLUMN] = {"elevation", "degrees", DEGREES, -90, .highest = 90},
    [START_COLUMN] = {"start", "seconds", SECONDS, 0, .highest = 1e6},
    [END_COLUMN] = {"end", "seconds", SECONDS, 0, .highest = 1e6},
    [PART_COLUMN] = {"pinna_sweep", "a whole number", NO_UNITS, -INT_MAX, INT_MAX, .alias = "pinnasweep"},
};

static double given_or(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

static bool read_file(struct manifest *manifest, const char *cell, struct manifest_row *entry, struct error *err)
{
    if (!*cell)
        return error_set(err, "no file is named");
    const bool absolute = *cell == '/' || *cell == '\\';
    const char *last_slash = strrchr(manifest->name, '/'), *folder = last_slash ? manifest->name : "./";
    /* A bare "-" would be standard input. */
    const size_t folder_bytes = absolute ? 0 : last_slash ? (size_t)(last_slash + 1 - folder) : *cell == '-' ? 2 : 0;
    const size_t bytes = folder_bytes + strlen(cell) + 1;
    if (bytes > PATH_MAX)
        return error_set(err, "the file's name is longer than %d bytes", PATH_MAX);
    char *path = POOL_NEW(&manifest->pool, char, bytes);
    if (!pool_ok(&manifest->pool, err))
        return false;
    snprintf(path, bytes, "%.*s%s", (int)folder_bytes, folder, cell);
    for (char *slash = path + folder_bytes; (slash = strchr(slash, '\\'));)
        *slash = '/';
    entry->excerpt.path = path;
    entry->file = path + folder_bytes;
    return true;
}

static bool read_cloud(struct manifest *manifest, const char *cell, struct manifest_row *entry, struct error *err)
{
    char name[LIMIT_NAME_BYTES + 1];
    if (!name_normalise(table_read_text(cell), name, err))
        return false;
    if (!*name && isnan(entry->azimuth_deg))
        return error_set(err, "%.200s has neither an azimuth nor a cloud", entry->file);
    entry->cloud = *name ? pool_copy_text(&manifest->pool, name) : NULL;
    return pool_ok(&manifest->pool, err);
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

static bool read_row(void *manifest, const struct table_record *record, struct error *err)
{
    const double *numbers = record->numbers, part = given_or(numbers[PART_COLUMN], 0);
    const double start_s = given_or(numbers[START_COLUMN], 0), end_s = given_or(numbers[END_COLUMN], INFINITY);
    if (end_s <= start_s)
        return error_set(err, "the end, %.10g s, is not after the start, %.10g s", end_s, start_s);
    if (part != floor(part))
        return error_set(err, "pinna_sweep is %g; it must be a whole number", part);
    struct manifest_row row = {.line = record->line,
                               .excerpt = {.start_s = start_s, .end_s = end_s},
                               .azimuth_deg = numbers[AZIMUTH_COLUMN],
                               .distance_m = numbers[DISTANCE_COLUMN],
                               .elevation_deg = numbers[ELEVATION_COLUMN],
                               .part = (int)part};
    return read_file(manifest, record->texts[FILE_COLUMN], &row, err) &&
           read_cloud(manifest, record->texts[CLOUD_COLUMN], &row, err) && manifest_append(manifest, row, err);
}

bool manifest_read(const char *path, struct manifest *manifest, struct error *err)
{
    *manifest = (struct manifest){.name = table_name(path), .row_word = "line"};
    const struct table_form form = {columns, COUNT_OF(columns), "that names file, and azimuth_deg or cloud or both",
                                    read_row, manifest->ignored_columns};
    return table_read_records(path, &form, manifest, err) &&
           (manifest->count || error_set(err, "%s is empty: it lists no takes", manifest->name));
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
