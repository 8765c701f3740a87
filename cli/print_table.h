/* Tables on standard output. */
#ifndef CLI_PRINT_TABLE_H
#define CLI_PRINT_TABLE_H

#include <cjson/cJSON.h>

/* rows is a named array of flat objects that have the same members, at most 16. A column that holds only nulls is left
 * out. */
void print_table(const cJSON *rows);

#endif
