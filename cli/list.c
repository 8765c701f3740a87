#include "cli/commands.h"
#include "cli/console.h"
#include "cli/shared_options.h"
#include "cli/store_command.h"

#include <stdio.h>
#include <string.h>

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

static void print_table(const cJSON *rows)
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

static bool gather(struct store *store, const struct call *call, cJSON *tables, struct error *err)
{
    if (!call->operand_count)
        return upkeep_list(store, STORED_SWEEP, tables, err) && upkeep_list(store, STORED_MODEL, tables, err);
    return upkeep_list(store, store_command_kind(call->operands[0]), tables, err);
}

static bool list(struct store *store, const struct call *call, struct error *err)
{
    cJSON *tables = cJSON_CreateObject();
    const bool gathered = store_begin_reading(store, err) && store_end(store, gather(store, call, tables, err), err);
    if (gathered && call_flag(call, &json_option))
        return console_print_json(tables, err);
    for (const cJSON *rows = gathered ? tables->child : NULL; rows; rows = rows->next) {
        print_table(rows);
        if (rows->next)
            putchar('\n');
    }
    cJSON_Delete(tables);
    return gathered;
}

static enum status run(const struct call *call)
{
    if (!call->operand_count || store_command_kind(call->operands[0]) != STORED_KINDS)
        return store_command_run(call, STORE_READ, list);
    struct error err;
    error_set(&err, "cannot list '%s'; say sweeps, clouds, takes, models or transients", call->operands[0]);
    return console_wrong_call(&err);
}

const struct command list_command = {
    .name = "list",
    .operands = "[sweeps|clouds|takes|models|transients]",
    .summary = "Show what the store holds",
    .details =
        "Without an argument it shows the sweeps and the models. in_use marks the sweeps that training uses, and "
        "the model that locating uses.",
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&db_option, &json_option, NULL},
    .run = run,
};
