#include "table/columns.h"

#include "core/text.h"

#include <string.h>
#include <strings.h>

static const char *cloud_name(const struct column_choice *choice)
{
    return choice->cloud ? choice->cloud : "cloud";
}

/* A number, or what programs write for a missing one. */
static bool is_value(const char *cell)
{
    static const char *const missing[] = {"nan", "na", "inf", "-inf", "#n/a", "null"};
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        if (strcasecmp(cell, missing[i]) == 0)
            return true;
    double number;
    return text_to_number(cell, &number);
}

bool columns_are_numbered(const struct table_row *row)
{
    const size_t start = !*row->cells[0];
    double number;
    for (size_t i = start; i < row->count; i++)
        if (!text_to_number(row->cells[i], &number) || number != (double)(i - start) || strpbrk(row->cells[i], ".,"))
            return false;
    return start || row->count > 3;
}

static bool has_cell(const struct table_row *row, const char *text)
{
    for (size_t i = 0; i < row->count; i++)
        if (strcasecmp(row->cells[i], text) == 0)
            return true;
    return false;
}

static bool is_comment(const struct table_row *row)
{
    return row->count && (strcmp(row->cells[0], "#") == 0 || strncmp(row->cells[0], "# ", 2) == 0);
}

static bool names_cloud(const struct column_choice *choice, const struct table_row *row)
{
    return !is_value(cloud_name(choice)) && has_cell(row, cloud_name(choice));
}

bool columns_is_better_header(const struct column_choice *choice, const struct table_row *row,
                              const struct table_row *earlier)
{
    return row->count > earlier->count || is_comment(earlier) || names_cloud(choice, row);
}

bool columns_is_heading(const struct column_choice *choice, const struct table_row *row)
{
    size_t values = 0;
    for (size_t i = 0; i < row->count; i++)
        values += is_value(row->cells[i]);
    return values == 0 || is_comment(row) || names_cloud(choice, row);
}

/* The width if there is no such column. */
static size_t find(const struct columns *columns, const char *name)
{
    for (size_t i = 0; columns->names && i < columns->width; i++)
        if (strcasecmp(columns->names[i], name) == 0)
            return i;
    double number;
    const bool numbered = text_to_number(name, &number) && number >= 1 && number <= (double)columns->width;
    return numbered ? (size_t)number - 1 : columns->width;
}

/* pandas and R leave the column of row labels unnamed, and make up a name when they read it again. */
static bool names_row_labels(const char *name, size_t column)
{
    return (column == 0 && (!*name || strcmp(name, "...1") == 0)) ||
           strncmp(name, "Unnamed: 0", strlen("Unnamed: 0")) == 0;
}

bool columns_has_label(const struct table_row *row, size_t index)
{
    double number;
    return row->quotes_labels || !is_value(row->cells[0]) ||
           (text_to_number(row->cells[0], &number) && number == (double)index + 1);
}

bool columns_names_counter(const char *name)
{
    static const char *const names[] = {"index", "level_0", "id", "row", "rowid", "rownames", "no", "no.", "nr", "#"};
    bool known = strcmp(name, "X") == 0 || strncmp(name, "X.", 2) == 0 || strncmp(name, "Unnamed: ", 9) == 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        known |= strcasecmp(name, names[i]) == 0;
    return known;
}

bool columns_assign(struct pool *pool, const struct column_choice *choice, const struct table_row *heading,
                    const struct table_row *first, struct columns *columns, struct error *err)
{
    const bool comment = is_comment(heading);
    const bool labelled = !comment && heading->count && heading->count + 1 == first->count &&
                          columns_has_label(first, 0) && (heading->count > 1 || heading->quotes_labels);
    const bool headed = labelled || (comment ? heading->count == first->count : heading->count >= first->count);
    /* Any other short heading is a title. */
    if (!headed && !comment && heading->count > 1 &&
        (heading->count + 1 == first->count || names_cloud(choice, heading)))
        return error_set(err, "the row has %zu cells, and the header %zu", first->count, heading->count);
    *columns =
        (struct columns){.width = headed ? heading->count + labelled : first->count, .header_is_short = labelled};
    columns->names = headed ? POOL_NEW(pool, const char *, columns->width) : NULL;
    for (size_t i = 0; columns->names && i < columns->width; i++)
        columns->names[i] = i < labelled ? "" : heading->cells[i - labelled];
    columns->used = POOL_NEW(pool, size_t, columns->width);
    bool *unused = POOL_NEW(pool, bool, columns->width + 1);
    if (!pool_ok(pool, err))
        return false;
    columns->cloud = find(columns, cloud_name(choice));
    if (choice->cloud && columns->cloud == columns->width && !choice->lenient)
        return error_set(err, "there is no column '%.60s' for the clouds", choice->cloud);
    unused[columns->cloud] = true;
    for (size_t i = 0; i < choice->ignored_count; i++) {
        const size_t column = find(columns, choice->ignored[i]);
        if (column == columns->width && !choice->lenient)
            return error_set(err, "there is no column '%.60s' to ignore", choice->ignored[i]);
        unused[column] = true;
        if (column == columns->cloud)
            columns->cloud = columns->width;
    }
    for (size_t column = 0; column < columns->width; column++)
        if (!unused[column] && !(columns->names && names_row_labels(columns->names[column], column)))
            columns->used[columns->count++] = column;
    return columns->count > 0 || error_set(err, "no column is left for the coordinates");
}
