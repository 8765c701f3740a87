/* Running SQL on a store. For db/ only. */
#ifndef DB_SQL_H
#define DB_SQL_H

#include "core/error.h"

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

struct store {
    sqlite3 *db;
    int depth; /* of nested transactions */
    int claim; /* the descriptor that holds store_claim's lock, or -1 */
    bool log_deferred;
    bool made;     /* there was no file before this connection */
    bool unlocked; /* it reads without SQLite's locks, and so must see for itself that the file keeps this stamp */
    uint64_t stamp;
    char path[];
};

/* A parameter, which is borrowed until the query is finished. NaN and a NULL text are SQL's NULL. */
struct sql_value {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t integer;
    double real;
    const void *bytes;
};
/* clang-format off */
#define SQL_INTEGER(value) {.type = SQLITE_INTEGER, .integer = (int64_t)(value)}
#define SQL_REAL(value) {.type = SQLITE_FLOAT, .real = (value)}
#define SQL_TEXT(text) {.type = SQLITE_TEXT, .bytes = (text)}
#define SQL_BLOB(data, size) {.type = SQLITE_BLOB, .integer = (int64_t)(size), .bytes = (data)}
#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {0}})
/* clang-format on */

/* A query remembers its first failure, so that one check at the end serves:
 *
 *     struct query query = query_start(store, "SELECT ...", SQL_VALUES(SQL_INTEGER(id)));
 *     while (query_next(&query))
 *         use(query_integer(&query, 0));
 *     return query_finish(&query, err); */
struct query {
    struct store *store;
    sqlite3_stmt *statement;
    int result;
};

/* values may be NULL. */
struct query query_start(struct store *store, const char *sql, const struct sql_value *values);
bool query_next(struct query *query);
bool query_finish(struct query *query, struct error *err);

/* Starts a query and goes to its first row, if it has one. */
struct query query_first(struct store *store, const char *sql, const struct sql_value *values);

/* Columns of the current row. SQL's NULL, or no row, gives 0, NaN and "". Text and bytes last until the next row. */
int64_t query_integer(struct query *query, int column);
double query_real(struct query *query, int column);
const char *query_text(struct query *query, int column);
const void *query_bytes(struct query *query, int column, size_t *size);

/* Whether the columns so far were read without failure. */
bool query_ok(const struct query *query);

/* Runs one statement to its end. */
bool sql_run(struct store *store, const char *sql, const struct sql_value *values, struct error *err);

/* The same, giving the first column of the first row, or 0 if there is none. */
bool sql_integer(struct store *store, const char *sql, const struct sql_value *values, int64_t *integer,
                 struct error *err);

/* Runs an INSERT and gives the new row's id. */
bool sql_insert(struct store *store, const char *sql, const struct sql_value *values, int64_t *id, struct error *err);

/* Runs several statements. */
bool sql_script(struct store *store, const char *sql, struct error *err);

/* A URI for the path, so that no name has a special meaning to SQLite. For sqlite3_free; NULL if out of memory. */
char *sql_uri(const char *path, const char *parameters);

/* A number that changes when the file at the path is written, replaced or given to another owner. */
uint64_t sql_file_stamp(const char *path);

/* Fails if the store is read without locks and has been written to since it was opened. query_finish asks this. */
bool sql_check_unchanged(const struct store *store, struct error *err);

/* Describes a result code of SQLite's, and returns false. */
bool sql_fail(const struct store *store, int result, struct error *err);

/* An older store that cannot be written is read through views that hide its tables. SQLite cannot copy it then, so this
 * drops them. */
bool schema_present_as_stored(struct store *store, struct error *err);

#endif
