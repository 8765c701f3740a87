#include "table/table.h"

#include "core/memory.h"
#include "core/text.h"

#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CHUNK_BYTES = 1 << 18 };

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

const struct unit DEGREES[] = {{"\u00b0", 1}, {"\u00ba", 1}, {"deg", 1}, {"degree", 1}, {"degrees", 1}, {0}};
const struct unit METRES[] = {{"m", 1},       {"metres", 1},    {"meters", 1},      {"cm", 0.01}, {"mm", 0.001},
                              {"in", 0.0254}, {"inch", 0.0254}, {"inches", 0.0254}, {0}};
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
