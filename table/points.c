#include "table/points.h"

#include "core/embed/embedding.h"
#include "core/text.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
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

/* Whether a row is the header that pandas gives unnamed columns: 0, 1, 2, 3 and so on, or an empty cell and then 0. */
static bool columns_are_numbered(const struct table_row *row)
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

/* Whether a heading names the columns better than the best before it, as a header does after a title and a row of
 * units does not after a header. */
static bool columns_is_better_header(const struct column_choice *choice, const struct table_row *row,
                                     const struct table_row *earlier)
{
    return row->count > earlier->count || is_comment(earlier) || names_cloud(choice, row);
}

/* Whether a row that comes before any data is a title or a header. */
static bool columns_is_heading(const struct column_choice *choice, const struct table_row *row)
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

/* Whether a row of data, counted from 0, starts with what can only be a label: text, or the row's own number. */
static bool columns_has_label(const struct table_row *row, size_t index)
{
    double number;
    return row->quotes_labels || !is_value(row->cells[0]) ||
           (text_to_number(row->cells[0], &number) && number == (double)index + 1);
}

/* Whether a column of this name that counts the rows is there only to count them. */
static bool columns_names_counter(const char *name)
{
    static const char *const names[] = {"index", "level_0", "id", "row", "rowid", "rownames", "no", "no.", "nr", "#"};
    bool known = strcmp(name, "X") == 0 || strncmp(name, "X.", 2) == 0 || strncmp(name, "Unnamed: ", 9) == 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        known |= strcasecmp(name, names[i]) == 0;
    return known;
}

/* From the first row of data and the heading before it, which may have no cells and must outlive the result.
 * The row labels that pandas and R write are ignored. */
static bool columns_assign(struct pool *pool, const struct column_choice *choice, const struct table_row *heading,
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

static const double LARGEST = 1e100; /* of a number */
static const double FARTHEST = 1e12; /* of a new point, in units of the first table's extent */

struct cloud_name {
    char text[LIMIT_NAME_BYTES + 1];
    uint32_t index;
};

struct points_reading {
    struct pool *pool;
    const struct column_choice *choice;
    const struct point_table *like;
    struct point_table *table;
    struct pool heading_pool;
    struct table_row heading; /* the best so far */
    double *numbers;
    size_t rows, room;
    struct cloud_name *names;
    void *cloud_names; /* a search tree of those */
    bool has_point, has_comma;
};

static bool copy_row(struct pool *pool, struct table_row row, struct table_row *copy, struct error *err)
{
    *copy = row;
    copy->cells = POOL_NEW(pool, char *, row.count);
    for (size_t i = 0; copy->cells && i < row.count; i++)
        copy->cells[i] = pool_copy_text(pool, row.cells[i]);
    return pool_ok(pool, err);
}

static bool check_like(const struct columns *columns, const struct columns *like, struct error *err)
{
    if (columns->count != like->count)
        return error_set(err, "the new points have %zu coordinates, and the others %zu", columns->count, like->count);
    for (size_t k = 0; columns->names && like->names && k < columns->count; k++)
        if (strcasecmp(columns->names[columns->used[k]], like->names[like->used[k]]) != 0)
            return error_set(err, "the new points have '%.60s' where the others have '%.60s'",
                             columns->names[columns->used[k]], like->names[like->used[k]]);
    return true;
}

static bool begin_data(struct points_reading *reading, const struct table_row *row, struct error *err)
{
    struct columns *columns = &reading->table->columns;
    struct table_row header;
    reading->names = POOL_NEW(reading->pool, struct cloud_name, LIMIT_POINT_CLOUDS); /* pages cost only once written */
    reading->table->set.cloud = POOL_NEW(reading->pool, uint32_t, LIMIT_POINTS);
    return copy_row(reading->pool, reading->heading, &header, err) &&
           columns_assign(reading->pool, reading->choice, &header, row, columns, err) &&
           (!reading->like || check_like(columns, &reading->like->columns, err));
}

static bool make_room(struct points_reading *reading, struct error *err)
{
    const size_t count = reading->table->columns.count;
    if (reading->rows == LIMIT_POINTS || (reading->rows + 1) * count > LIMIT_NUMBERS)
        return error_set(err, "the table is past the limit of %d points or %d numbers", LIMIT_POINTS, LIMIT_NUMBERS);
    if (reading->rows < reading->room)
        return true;
    reading->room += reading->room / 2 + 16;
    double *numbers = memory_resize(reading->numbers, reading->room, count * sizeof *numbers, err);
    reading->numbers = numbers ? numbers : reading->numbers;
    return numbers;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct cloud_name *)a)->text, ((const struct cloud_name *)b)->text);
}

static bool read_cloud(struct points_reading *reading, const char *written, struct error *err)
{
    struct point_set *set = &reading->table->set;
    struct cloud_name name = {.index = (uint32_t)set->cloud_count};
    if (!name_normalise(written, name.text, err))
        return false;
    if (!*name.text)
        return error_set(err, "the point has no cloud");
    struct cloud_name *const *known = tfind(&name, &reading->cloud_names, by_text);
    set->cloud[reading->rows] = known ? (*known)->index : name.index;
    if (known)
        return true;
    if (set->cloud_count && (strcasecmp(name.text, "total") == 0 || strcasecmp(name.text, "sum") == 0))
        return error_set(err, "'%s' looks like a row of totals; remove it, or give the cloud another name", name.text);
    if (set->cloud_count == LIMIT_POINT_CLOUDS)
        return error_set(err, "the table is past the limit of %d clouds", LIMIT_POINT_CLOUDS);
    reading->names[set->cloud_count] = name;
    return tsearch(&reading->names[set->cloud_count++], &reading->cloud_names, by_text) ||
           error_set(err, "out of memory");
}

static bool read_number(struct points_reading *reading, const char *cell, size_t column, double *number,
                        struct error *err)
{
    if (!*cell)
        return error_set(err, "column %zu is empty", column + 1);
    if (!text_to_number(cell, number))
        return error_set(err, "column %zu holds '%.60s', which is not a finite number%s", column + 1,
                         text_is_printable(cell) ? cell : "?",
                         reading->rows ? "" : "; a column of labels needs --ignore or --cloud");
    if (fabs(*number) > LARGEST)
        return error_set(err, "column %zu holds %g, past the limit of %g", column + 1, *number, LARGEST);
    reading->has_point = reading->has_point || strchr(cell, '.');
    reading->has_comma = reading->has_comma || strchr(cell, ',');
    return !(reading->has_point && reading->has_comma) ||
           error_set(err,
                     "'%.60s' is ambiguous, since the table has numbers with points and with commas; save it "
                     "with one decimal mark and no thousands separator",
                     cell);
}

static bool on_row(void *context, const struct table_row *row, struct error *err)
{
    struct points_reading *reading = context;
    const struct columns *columns = &reading->table->columns;
    if (reading->rows == 0) {
        const bool header = !reading->heading.count && (reading->choice->header || columns_are_numbered(row));
        if (header || columns_is_heading(reading->choice, row)) {
            if (!columns_is_better_header(reading->choice, row, &reading->heading))
                return true;
            pool_release(&reading->heading_pool);
            return copy_row(&reading->heading_pool, *row, &reading->heading, err);
        }
        if (!begin_data(reading, row, err))
            return false;
    }
    if (row->count > columns->width)
        return error_set(err, "the row has %zu cells, and the first has %zu", row->count, columns->width);
    if (columns->header_is_short && !columns_has_label(row, reading->rows))
        return error_set(err, "the row has %zu cells, and the header %zu", columns->width, columns->width - 1);
    if (!make_room(reading, err))
        return false;
    double *numbers = reading->numbers + reading->rows * columns->count;
    for (size_t k = 0; k < columns->count; k++)
        if (!read_number(reading, table_cell(row, columns->used[k]), columns->used[k], &numbers[k], err))
            return false;
    if (columns->cloud < columns->width && !reading->like && !read_cloud(reading, table_cell(row, columns->cloud), err))
        return false;
    reading->rows++;
    return true;
}

static bool counts_rows(const struct points_reading *reading, size_t k)
{
    const size_t count = reading->table->columns.count;
    const double *numbers = reading->numbers + k;
    bool counts = count > 1 && reading->rows > 2 && (*numbers == 0 || *numbers == 1);
    for (size_t row = 1; counts && row < reading->rows; row++)
        counts = numbers[row * count] == *numbers + (double)row;
    return counts;
}

static void drop_column(struct points_reading *reading, size_t k)
{
    struct columns *columns = &reading->table->columns;
    for (size_t from = 0, to = 0; from < reading->rows * columns->count; from++)
        if (from % columns->count != k)
            reading->numbers[to++] = reading->numbers[from];
    memmove(columns->used + k, columns->used + k + 1, (--columns->count - k) * sizeof *columns->used);
}

static void find_counters(struct points_reading *reading)
{
    struct point_table *table = reading->table;
    const struct columns *columns = &table->columns;
    for (size_t k = columns->count; k-- > 0;) {
        if (!counts_rows(reading, k))
            continue;
        const char *name = columns->names ? columns->names[columns->used[k]] : "";
        if (columns_names_counter(name) && table->dropped_count < COUNT_OF(table->dropped)) {
            table->dropped[table->dropped_count++] = name;
            drop_column(reading, k);
        } else {
            table->counter = columns->used[k] + 1;
        }
    }
}

/* The origin is the middle one of three rows, which one wild value cannot move. The unit is a power of two. */
static void choose_frame(const struct points_reading *reading, struct point_table *table)
{
    const size_t count = table->columns.count;
    const double *a = reading->numbers, *b = a + reading->rows / 2 * count, *c = a + (reading->rows - 1) * count;
    for (size_t k = 0; k < count; k++)
        table->origin[k] = fmax(fmin(a[k], b[k]), fmin(fmax(a[k], b[k]), c[k]));
    double extent = 1 / LARGEST;
    for (size_t row = 0; row < reading->rows; row++)
        for (size_t k = 0; k < count; k++)
            extent = MAX(extent, fabs(a[row * count + k] - table->origin[k]));
    table->unit = ldexp(1, ilogb(extent));
}

static bool finish(struct points_reading *reading, const char *path, struct point_table *table, struct error *err)
{
    if (!reading->like)
        find_counters(reading);
    const size_t count = table->columns.count;
    if (reading->rows == 0)
        return error_set(err, "%s has no rows of numbers", table_name(path));
    table->set.points = matrix_new(reading->pool, reading->rows, count);
    table->origin = reading->like ? reading->like->origin : POOL_NEW(reading->pool, double, count);
    if (!pool_ok(reading->pool, err))
        return false;
    if (reading->like)
        table->unit = reading->like->unit;
    else
        choose_frame(reading, table);
    for (size_t row = 0; row < reading->rows; row++)
        for (size_t k = 0; k < count; k++) {
            const double value = (reading->numbers[row * count + k] - table->origin[k]) / table->unit;
            matrix_row(table->set.points, row)[k] = (float)MAX(MIN(value, FARTHEST), -FARTHEST) + 0.0F; /* no -0 */
        }
    return true;
}

static void leave_to_pool(void *name)
{
    (void)name;
}

bool points_read(struct pool *pool, const char *path, const struct column_choice *choice,
                 const struct point_table *like, struct point_table *table, struct error *err)
{
    *table = (struct point_table){0};
    struct points_reading reading = {.pool = pool, .choice = choice, .like = like, .table = table};
    const bool ok = table_read(path, on_row, &reading, err) && finish(&reading, path, table, err);
    tdestroy(reading.cloud_names, leave_to_pool);
    pool_release(&reading.heading_pool);
    free(reading.numbers);
    return ok;
}

void points_write(FILE *stream, const struct point_table *table, struct matrix points)
{
    for (size_t k = 0; table->columns.names && k < points.cols; k++) {
        table_write_text(stream, table->columns.names[table->columns.used[k]]);
        fputc(k + 1 < points.cols ? ',' : '\n', stream);
    }
    for (size_t row = 0; row < point_set_rows(&table->set); row++)
        for (size_t k = 0; k < points.cols; k++) {
            const int digits = 7 + (int)fmin(log10(1 + fabs(table->origin[k]) / table->unit) + 1, 10);
            fprintf(stream, "%.*g%c", digits,
                    table->origin[k] + table->unit * matrix_row(points, point_set_point_of(&table->set, row))[k],
                    k + 1 < points.cols ? ',' : '\n');
        }
}

void points_write_coordinates(FILE *stream, const struct point_table *table, struct matrix coordinates, size_t columns)
{
    for (size_t j = 1; table->columns.names && j <= columns; j++)
        fprintf(stream, "psi%zu%c", j, j < columns ? ',' : '\n');
    for (size_t row = 0; row < point_set_rows(&table->set); row++) {
        const float *point = matrix_row(coordinates, point_set_point_of(&table->set, row));
        for (size_t j = 0; j < columns; j++)
            fprintf(stream, "%.7g%c", j < coordinates.cols ? point[j] : 0, j + 1 < columns ? ',' : '\n');
    }
}
