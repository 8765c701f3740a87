#include "table/table.h"

#include "core/memory.h"
#include "core/text.h"

#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CHUNK_BYTES = 1 << 18, MOST_TITLE_ROWS = 100, HEADING_KEY_BYTES = 24 };
static const size_t ABSENT = SIZE_MAX;

/* Each may turn up inside the cells of a table that is parted by an earlier one. */
static const char SEPARATORS[] = {'\t', ';', ',', ' '};
enum { SPACE = sizeof SEPARATORS - 1 };

struct table_reading {
    table_visitor *visit;
    void *context;
    struct error *err;
    bool failed;
    bool after_return; /* the last row ended with CR, so an LF now is the same line end */
    struct table_row row;
    size_t row_bytes;
    char *cells[LIMIT_COLUMNS];
    char row_text[LIMIT_LINE_BYTES];
    char chunk[CHUNK_BYTES + 1];
};

/* Of the words between a line's spaces: all, and those that are a number or a quoted text. */
struct words {
    size_t count, values;
};

static struct words count_words(const char *line, const char *end)
{
    struct words words = {0};
    for (; (line += strspn(line, " ")) < end; words.count++) {
        double number;
        const char *rest =
            *line == '"' ? memchr(line + 1, '"', (size_t)(end - line - 1)) : text_read_number(line, &number);
        rest = rest ? rest + (*line == '"') : line;
        words.values += rest == end || *rest == ' ';
        line = rest + strcspn(rest, " \r\n");
    }
    return words;
}

/* A bit for each separator that the line has outside quotes. Spaces count only between values, which may have decimal
 * commas if they are all that the line holds. */
static unsigned separators_in(const char *line, size_t length)
{
    unsigned found = 0;
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        quoted ^= line[i] == '"';
        for (unsigned k = 0; !quoted && k < SPACE; k++)
            found |= (unsigned)(line[i] == SEPARATORS[k]) << k;
    }
    const struct words words = count_words(line, line + length);
    const bool spaced = found ? words.count > 1 && words.values == words.count : 2 * words.values >= words.count;
    return spaced ? 1U << SPACE : found;
}

static bool last_line_starts_quoted(const char *text)
{
    const char *last = text;
    for (; *(text += strspn(text, " \r\n")); text += strcspn(text, "\r\n"))
        last = text;
    return *last == '"';
}

/* The first separator that is on more than half as many lines as the commonest, so that a title cannot mislead.
 * Unless it is the commonest, some line must have no later one: if not, it is only text inside that one's cells. */
static char choose_separator(const char *text)
{
    size_t lines[sizeof SEPARATORS] = {0}, most = 0;
    bool stands_alone[sizeof SEPARATORS] = {false};
    for (size_t length; *(text += strspn(text, " \r\n")); text += length) {
        length = strcspn(text, "\r\n");
        const unsigned found = separators_in(text, length);
        for (size_t k = 0; k < sizeof SEPARATORS; k++) {
            lines[k] += found >> k & 1;
            stands_alone[k] |= found >> k == 1;
            most = MAX(most, lines[k]);
        }
    }
    for (size_t k = 0; k < sizeof SEPARATORS; k++)
        if (2 * lines[k] > most && (stands_alone[k] || lines[k] == most))
            return SEPARATORS[k];
    return ',';
}

static bool refuse_long_line(struct error *err)
{
    return error_set(err, "the row is past the limit of %d bytes or %d columns, or a quotation mark is not closed",
                     LIMIT_LINE_BYTES, LIMIT_COLUMNS);
}

static void on_cell(void *text, size_t length, void *context)
{
    struct table_reading *reading = context;
    struct table_row *row = &reading->row;
    if (reading->failed || (!length && row->separator == ' '))
        return;
    if (row->count == LIMIT_COLUMNS || length >= LIMIT_LINE_BYTES - reading->row_bytes) {
        reading->failed = !refuse_long_line(reading->err);
        return;
    }
    char *cell = reading->row_text + reading->row_bytes;
    memcpy(cell, length ? text : "", length);
    cell[length] = '\0';
    reading->row_bytes += length + 1;
    row->cells[row->count++] = cell;
}

/* Counts the line ends inside quoted cells. With a quotation mark among them, an open quote has swallowed rows. */
static bool count_inner_lines(const struct table_reading *reading, size_t *lines)
{
    *lines = 0;
    if (!memchr(reading->row_text, '\n', reading->row_bytes))
        return true;
    for (size_t i = 0; i < reading->row_bytes; i++)
        *lines += reading->row_text[i] == '\n';
    return !memchr(reading->row_text, '"', reading->row_bytes) ||
           error_set(reading->err, "a quotation mark is not closed");
}

static bool visit_row(struct table_reading *reading)
{
    struct table_row *row = &reading->row;
    for (size_t i = 0; i < row->count; i++)
        row->cells[i] = text_trim(row->cells[i]);
    row->width = row->count;
    while (row->count && !*row->cells[row->count - 1])
        row->count--;
    return !row->count || reading->visit(reading->context, row, reading->err);
}

static void on_row_end(int letter, void *context)
{
    struct table_reading *reading = context;
    const bool same_end = letter == '\n' && reading->after_return && !reading->row.count;
    size_t inner_lines;
    reading->failed = reading->failed || !count_inner_lines(reading, &inner_lines) || !visit_row(reading);
    if (reading->failed)
        return;
    reading->after_return = letter == '\r';
    reading->row.line += inner_lines + !same_end;
    reading->row.count = reading->row_bytes = 0;
}

static bool parse_chunk(struct table_reading *reading, struct csv_parser *parser, const char *text, size_t bytes)
{
    if (memchr(text, '\0', bytes))
        return error_set(reading->err, "this is not UTF-8 text; save the table as CSV UTF-8");
    if (csv_parse(parser, text, bytes, on_cell, on_row_end, reading) != bytes)
        return error_set(reading->err, "out of memory");
    return !reading->failed && (csv_get_buffer_size(parser) <= LIMIT_LINE_BYTES || refuse_long_line(reading->err));
}

static bool parse(struct table_reading *reading, struct csv_parser *parser, FILE *file)
{
    static const char mark[] = "\ufeff";
    size_t bytes = fread(reading->chunk, 1, CHUNK_BYTES, file);
    size_t skipped = strncmp(reading->chunk, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    reading->row.separator = choose_separator(reading->chunk + skipped);
    reading->row.quotes_labels = last_line_starts_quoted(reading->chunk + skipped);
    csv_set_delim(parser, (unsigned char)reading->row.separator);
    csv_set_blk_size(parser, CHUNK_BYTES / 16);
    for (; bytes; bytes = fread(reading->chunk, 1, CHUNK_BYTES, file), skipped = 0)
        if (!parse_chunk(reading, parser, reading->chunk + skipped, bytes - skipped))
            return false;
    if (ferror(file))
        return error_set_errno(reading->err, "cannot read");
    csv_set_opts(parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(parser, on_cell, on_row_end, reading) != 0)
        return error_set(reading->err, "a quotation mark is not closed");
    return !reading->failed;
}

const char *table_cell(const struct table_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : "";
}

const char *table_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool table_read(const char *path, table_visitor *visit, void *context, struct error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return error_set_errno(err, "%s", path);
    struct table_reading *reading = NEW(struct table_reading, 1, err);
    bool read = false;
    if (reading) {
        reading->visit = visit;
        reading->context = context;
        reading->err = err;
        reading->row = (struct table_row){.cells = reading->cells, .line = 1};
        struct csv_parser parser;
        csv_init(&parser, CSV_REPALL_NL); /* fails only on a null parser */
        read = parse(reading, &parser, file) || error_prefix(err, "%s, line %zu", table_name(path), reading->row.line);
        csv_free(&parser);
    }
    free(reading);
    if (file != stdin)
        fclose(file);
    return read;
}

/* A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first. */
static bool needs_apostrophe(const char *text)
{
    return *text && strchr("=+-@'", *text);
}

void table_write_text(FILE *stream, const char *text)
{
    fputs(needs_apostrophe(text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

const char *table_read_text(const char *cell)
{
    return cell + (*cell == '\'' && needs_apostrophe(cell + 1));
}

const struct unit DEGREES[] = {{"\u00b0", 1}, {"\u00ba", 1}, {"deg", 1}, {"degree", 1}, {0}};
const struct unit METRES[] = {{"m", 1},
                              {"metre", 1},
                              {"meter", 1},
                              {"cm", 0.01},
                              {"centimetre", 0.01},
                              {"centimeter", 0.01},
                              {"mm", 0.001},
                              {"millimetre", 0.001},
                              {"millimeter", 0.001},
                              {"in", 0.0254},
                              {"inch", 0.0254},
                              {"inches", 0.0254},
                              {0}};
const struct unit SECONDS[] = {{"s", 1}, {"sec", 1}, {"second", 1}, {"ms", 0.001}, {0}};
const struct unit NO_UNITS[] = {{0}};

double unit_scale(const char *text, const struct unit *units)
{
    for (; units->text; units++) {
        const size_t length = strlen(units->text);
        const bool is_word = length > strlen("sec");
        if (strncasecmp(text, units->text, length) == 0 &&
            (!text[length] || (is_word && strcasecmp(text + length, "s") == 0)))
            break;
    }
    return units->scale;
}

struct header {
    size_t width;                      /* 0 if the row is no header */
    size_t places[TABLE_MOST_COLUMNS]; /* in a row, or ABSENT */
    double scales[TABLE_MOST_COLUMNS]; /* of the numbers, by the unit in the heading */
};

struct records_reading {
    const struct table_form *form;
    void *context;
    bool has_text;
    struct header header;
    size_t title_rows;
};

/* The form's column that a cell names, or their count. */
static size_t column_named(const struct table_form *form, const char *cell, double *scale)
{
    char key[HEADING_KEY_BYTES] = "";
    for (size_t length = 0; *cell && length < sizeof key - 1; cell++)
        if (isalnum((unsigned char)*cell))
            key[length++] = (char)tolower((unsigned char)*cell);
    for (size_t k = 0; k < form->count; k++) {
        const struct table_column *column = &form->columns[k];
        const char *name = column->alias && strcmp(key, column->alias) == 0 ? column->alias : column->name;
        if (strncmp(key, name, strlen(name)) != 0)
            continue;
        *scale = key[strlen(name)] ? unit_scale(key + strlen(name), column->units) : 1;
        if (*scale > 0)
            return k;
    }
    return form->count;
}

static bool is_header(const struct table_form *form, const struct table_row *row)
{
    bool named[TABLE_MOST_COLUMNS + 1] = {false}, needs_one = false, has_one = false;
    for (size_t i = 0; i < row->count; i++)
        named[column_named(form, row->cells[i], &(double){0})] = true;
    for (size_t k = 0; k < form->count; k++) {
        if (form->columns[k].need == TABLE_NEEDED && !named[k])
            return false;
        needs_one |= form->columns[k].need == TABLE_ONE_OF;
        has_one |= form->columns[k].need == TABLE_ONE_OF && named[k];
    }
    return has_one || !needs_one;
}

static bool read_header(const struct table_form *form, const struct table_row *row, struct header *header,
                        struct error *err)
{
    char unread[TABLE_UNREAD_BYTES] = "";
    header->width = row->width;
    for (size_t k = 0; k < form->count; k++)
        header->places[k] = ABSENT;
    for (size_t i = 0; i < row->count; i++) {
        double scale;
        const char *cell = row->cells[i];
        const size_t k = column_named(form, cell, &scale);
        if (k < form->count && header->places[k] != ABSENT)
            return error_set(err, "columns %zu and %zu are both '%.80s'", header->places[k] + 1, i + 1, cell);
        if (k < form->count) {
            header->places[k] = i;
            header->scales[k] = scale;
        } else if (*cell && text_is_printable(cell)) {
            snprintf(unread + strlen(unread), sizeof unread - strlen(unread), "%s%s", *unread ? ", " : "", cell);
        }
    }
    if (form->unread)
        memcpy(form->unread, unread, sizeof unread);
    return true;
}

/* A decimal comma without quotes pushes the later cells on. Text can pass for the decimals, so in a table that has some
 * even an empty cell that was pushed out counts. */
static bool check_shape(const struct records_reading *reading, const struct table_row *row, struct error *err)
{
    const struct header *header = &reading->header;
    const bool pushed = row->separator == ',' && (reading->has_text ? row->width : row->count) > header->width;
    bool fits = row->count <= header->width;
    for (size_t k = 0; k < reading->form->count; k++) {
        const struct table_column *column = &reading->form->columns[k];
        const size_t at = header->places[k];
        const char *whole = table_cell(row, at), *next = *whole ? table_cell(row, at + 1) : "";
        if (pushed && column->units != NO_UNITS && isdigit((unsigned char)*next) && !strchr(whole, '.'))
            return error_set(
                err, "there are more cells than the header has; if %.20s,%.20s is one %s, write numbers with a point",
                whole, next, column->name);
        fits &= column->unit_name || at == ABSENT || at < row->width;
    }
    return fits || error_set(err, "the header has %zu cells, but this row has %zu", header->width, row->width);
}

static bool read_number(const struct table_column *column, const char *cell, double scale, double *number,
                        struct error *err)
{
    const bool needed = column->need == TABLE_NEEDED;
    if (!*cell)
        return !needed || error_set(err, "the %s is missing", column->name);
    const char *rest = text_read_number(cell, number);
    char unit[32];
    snprintf(unit, sizeof unit, "%s", rest ? rest : "");
    scale = *unit ? unit_scale(text_trim(unit), column->units) : scale;
    *number *= scale;
    return (rest && scale > 0 && *number >= column->lowest && *number <= column->highest) ||
           error_set(err, "the %s is '%.80s'; it must be %s from %.10g to %.10g%s", column->name,
                     text_is_printable(cell) ? cell : "not text", column->unit_name, column->lowest, column->highest,
                     needed ? "" : ", or empty");
}

/* A name such as #1.wav is none, nor is a spreadsheet's #N/A or #REF!. */
static bool is_remark(const struct table_row *row, bool has_text)
{
    const char *first = row->cells[0];
    const bool may_be_value = has_text || strcmp(first, "#N/A") == 0 || strpbrk(first, "!?");
    return *first == '#' && (!may_be_value || row->width == 1 || first[1] == ' ');
}

static bool read_record(void *context, const struct table_row *row, struct error *err)
{
    struct records_reading *reading = context;
    const struct table_form *form = reading->form;
    struct header *header = &reading->header;
    if (is_header(form, row))
        return read_header(form, row, header, err);
    if (!header->width)
        return ++reading->title_rows <= MOST_TITLE_ROWS || error_set(err, "no header has come");
    if (is_remark(row, reading->has_text))
        return true;
    if (!check_shape(reading, row, err))
        return false;
    struct table_record record = {.line = row->line};
    for (size_t k = 0; k < form->count; k++) {
        const struct table_column *column = &form->columns[k];
        record.texts[k] = table_cell(row, header->places[k]);
        record.numbers[k] = NAN;
        if (reading->has_text && !text_is_printable(record.texts[k]))
            return error_set(err, "cell %zu is not UTF-8 text on one line; save the table as CSV UTF-8",
                             header->places[k] + 1);
        if (column->unit_name && !read_number(column, record.texts[k], header->scales[k], &record.numbers[k], err))
            return false;
    }
    return form->visit(reading->context, &record, err);
}

bool table_read_records(const char *path, const struct table_form *form, void *context, struct error *err)
{
    struct records_reading reading = {form, .context = context};
    for (size_t k = 0; k < form->count; k++)
        reading.has_text |= !form->columns[k].unit_name;
    const bool read = table_read(path, read_record, &reading, err);
    if (reading.header.width || (!read && reading.title_rows <= MOST_TITLE_ROWS))
        return read;
    return error_set(err, "%s %s no header %s", table_name(path), reading.title_rows ? "has" : "is empty: it has",
                     form->header);
}
