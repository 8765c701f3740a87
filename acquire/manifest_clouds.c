#include "acquire/manifest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
