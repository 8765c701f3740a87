#include "db/sql.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

uint64_t sql_file_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        status = (struct stat){0};
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_mode, status.st_uid};
    return XXH3_64bits(facts, sizeof facts);
}

bool sql_check_unchanged(const struct store *store, struct error *err)
{
    return !store->unlocked || sql_file_stamp(store->path) == store->stamp ||
           error_set(err, "another program changed %s while it was being read; try again", store->path);
}

/* sqlite3_system_errno does not learn of a failure while a transaction is committed, but its files remember it. */
static int io_errno(const struct store *store)
{
    sqlite3_file *log = NULL;
    int cause = 0;
    if (sqlite3_file_control(store->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log) == SQLITE_OK && log &&
        log->pMethods)
        log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &cause);
    if (!cause)
        sqlite3_file_control(store->db, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause ? cause : sqlite3_system_errno(store->db);
}

bool sql_fail(const struct store *store, int result, struct error *err)
{
    if (!sql_check_unchanged(store, err))
        return false;
    const int system_cause = (result & 0xff) == SQLITE_IOERR ? io_errno(store) : sqlite3_system_errno(store->db);
    switch ((result & 0xff) == SQLITE_IOERR && system_cause == ENOSPC ? SQLITE_FULL : result & 0xff) {
    case SQLITE_NOMEM:
        return error_set(err, "out of memory");
    case SQLITE_NOTADB:
        return error_set(err, "%s is not a pinna store", store->path);
    case SQLITE_CORRUPT:
        return error_set(err, "%s is damaged; restore it from a backup", store->path);
    case SQLITE_FULL:
        return error_set(err, "cannot write %s: the disk is full", store->path);
    case SQLITE_READONLY:
        return error_set(err, "cannot write %s: it is read-only", store->path);
    case SQLITE_BUSY:
        return error_set(err, "%s is busy: another program keeps it locked", store->path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        if (system_cause)
            return error_set(err, "%s: %s (%s)", store->path, sqlite3_errstr(result), strerror(system_cause));
        break;
    default:
        break;
    }
    const bool latest = sqlite3_errcode(store->db) == result;
    return error_set(err, "%s: %s", store->path, latest ? sqlite3_errmsg(store->db) : sqlite3_errstr(result));
}

static int bind(sqlite3_stmt *statement, int place, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, place, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, place, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, place, value->bytes, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_blob64(statement, place, value->bytes, (sqlite3_uint64)value->integer, SQLITE_STATIC);
    }
}

/* Compiling a statement takes longer than storing a short take, so each is left in SQLite's list for the next time. */
static sqlite3_stmt *find_idle(sqlite3 *db, const char *sql)
{
    for (sqlite3_stmt *statement = NULL; (statement = sqlite3_next_stmt(db, statement));)
        if (!sqlite3_stmt_busy(statement) && sqlite3_sql(statement) && strcmp(sqlite3_sql(statement), sql) == 0)
            return statement;
    return NULL;
}

struct query query_start(struct store *store, const char *sql, const struct sql_value *values)
{
    struct query query = {store, find_idle(store->db, sql), SQLITE_OK};
    if (!query.statement)
        query.result = sqlite3_prepare_v2(store->db, sql, -1, &query.statement, NULL);
    for (int i = 0; query.result == SQLITE_OK && values && values[i].type; i++)
        query.result = bind(query.statement, i + 1, &values[i]);
    return query;
}

bool query_ok(const struct query *query)
{
    return query->result == SQLITE_OK || query->result == SQLITE_ROW || query->result == SQLITE_DONE;
}

bool query_next(struct query *query)
{
    if (query->result == SQLITE_OK || query->result == SQLITE_ROW)
        query->result = sqlite3_step(query->statement);
    return query->result == SQLITE_ROW;
}

struct query query_first(struct store *store, const char *sql, const struct sql_value *values)
{
    struct query query = query_start(store, sql, values);
    query_next(&query);
    return query;
}

bool query_finish(struct query *query, struct error *err)
{
    const bool succeeded = query_ok(query) || sql_fail(query->store, query->result, err);
    const int result = sqlite3_reset(query->statement); /* which commits a change that is in no transaction */
    return succeeded &&
           (result == SQLITE_OK ? sql_check_unchanged(query->store, err) : sql_fail(query->store, result, err));
}

int64_t query_integer(struct query *query, int column)
{
    return sqlite3_column_int64(query->statement, column);
}

double query_real(struct query *query, int column)
{
    const bool null = sqlite3_column_type(query->statement, column) == SQLITE_NULL;
    return null ? NAN : sqlite3_column_double(query->statement, column);
}

/* SQLite gives a null pointer both for an empty value and when it is out of memory. */
static const void *or_empty(struct query *query, const void *value)
{
    if (!value && sqlite3_errcode(query->store->db) == SQLITE_NOMEM)
        query->result = SQLITE_NOMEM;
    return value ? value : "";
}

const char *query_text(struct query *query, int column)
{
    return or_empty(query, sqlite3_column_text(query->statement, column));
}

const void *query_bytes(struct query *query, int column, size_t *size)
{
    const void *bytes = or_empty(query, sqlite3_column_blob(query->statement, column));
    *size = query_ok(query) ? (size_t)sqlite3_column_bytes(query->statement, column) : 0;
    return bytes;
}

bool sql_integer(struct store *store, const char *sql, const struct sql_value *values, int64_t *integer,
                 struct error *err)
{
    struct query query = query_start(store, sql, values);
    *integer = query_next(&query) ? query_integer(&query, 0) : 0;
    while (query_next(&query))
        continue;
    return query_finish(&query, err);
}

bool sql_run(struct store *store, const char *sql, const struct sql_value *values, struct error *err)
{
    int64_t unused;
    return sql_integer(store, sql, values, &unused, err);
}

bool sql_insert(struct store *store, const char *sql, const struct sql_value *values, int64_t *id, struct error *err)
{
    const bool inserted = sql_run(store, sql, values, err);
    *id = inserted ? sqlite3_last_insert_rowid(store->db) : 0;
    return inserted;
}

bool sql_script(struct store *store, const char *sql, struct error *err)
{
    const int result = sqlite3_exec(store->db, sql, NULL, NULL, NULL);
    return result == SQLITE_OK || sql_fail(store, result, err);
}

char *sql_uri(const char *path, const char *parameters)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, *path == '/' ? "file:" : "file:./");
    for (; *path; path++)
        sqlite3_str_appendf(uri, "%%%02x", (unsigned char)*path);
    sqlite3_str_appendall(uri, parameters);
    return sqlite3_str_finish(uri);
}
