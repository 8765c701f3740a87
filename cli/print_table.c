#include "cli/print_table.h"

#include "core/memory.h"

#include <stdio.h>

enum { MOST_COLUMNS = 16, NUMBER_BYTES = 32 };

static const char *cell_text(const cJSON *cell, char room[NUMBER_BYTES])
{
    if (cJSON_IsNumber(cell))
        snprintf(room, NUMBER_BYTES, "%.10g", cell->valuedouble);
    else
        snprintf(room, NUMBER_BYTES, "%s", cJSON_IsTrue(cell) ? "yes" : cJSON_IsFalse(cell) ? "no" : "-");
    return cJSON_IsString(cell) ? cell->valuestring : room;
}

/* In letters, not in bytes of UTF-8. */
static int text_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* A column that holds nothing gets no width, and is left out. */
static void measure_columns(const cJSON *rows, int widths[MOST_COLUMNS])
{
    char room[NUMBER_BYTES];
    for (const cJSON *row = rows->child; row; row = row->next) {
        int *width = widths;
        for (const cJSON *cell = row->child; cell; cell = cell->next, width++)
            if (!cJSON_IsNull(cell))
                *width = MAX(*width, MAX(text_width(cell->string), text_width(cell_text(cell, room))));
    }
}

static void print_line(const cJSON *row, const int *width, bool heading)
{
    char room[NUMBER_BYTES];
    int gap = 0;
    for (const cJSON *cell = row->child; cell; cell = cell->next, width++)
        if (*width) {
            const char *text = heading ? cell->string : cell_text(cell, room);
            printf("%*s%s", gap, "", text);
            gap = *width - text_width(text) + 2;
        }
    putchar('\n');
}

void print_table(const cJSON *rows)
{
    int widths[MOST_COLUMNS] = {0};
    measure_columns(rows, widths);
    if (rows->child)
        print_line(rows->child, widths, true);
    else
        printf("No %s.\n", rows->string);
    for (const cJSON *row = rows->child; row; row = row->next)
        print_line(row, widths, false);
}
