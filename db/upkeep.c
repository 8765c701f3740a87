#include "db/upkeep.h"

#include "db/models.h"
#include "db/sql.h"
#include "db/takes.h"
#include "db/transients.h"
#include "file/whole_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name, *table, *list;
} kinds[STORED_KINDS] = {
    [STORED_SWEEP] = {"sweep", "sweeps",
                      "SELECT id AS sweep, id IN (SELECT id FROM training_sweeps) AS in_use, created, kind,"
                      " (SELECT count(*) FROM clouds JOIN takes ON cloud = clouds.id WHERE sweep = sweeps.id) AS takes,"
                      " (SELECT count(*) FROM clouds WHERE sweep = sweeps.id) AS clouds,"
                      " (SELECT count(azimuth_deg) FROM clouds WHERE sweep = sweeps.id) AS pivots,"
                      " (SELECT channel_list(channels_kept) FROM clouds JOIN takes ON cloud = clouds.id"
                      "  WHERE sweep = sweeps.id) AS channels,"
                      " finished, microphone, rate_hz, plan, mixer FROM sweeps ORDER BY id"},
    [STORED_CLOUD] = {"cloud", "clouds",
                      "SELECT name AS cloud, sweep, azimuth_deg, distance_m, nullif(elevation_deg, 0) AS elevation_deg,"
                      " (SELECT count(*) FROM takes WHERE cloud = clouds.id) AS takes "
                      "FROM clouds ORDER BY sweep, azimuth_deg NULLS LAST, id"},
    [STORED_TAKE] = {"take", "takes",
                     "SELECT takes.id AS take, sweep, name AS cloud, azimuth_deg, pass, rate_hz,"
                     " round(1.0 * frames / rate_hz, 3) AS seconds, channel_list(channels_kept) AS channels,"
                     " channels_offered, created, kind, origin, start_s "
                     "FROM takes JOIN clouds ON takes.cloud = clouds.id ORDER BY takes.id"},
    [STORED_MODEL] =
        {"model", "models",
         "SELECT id AS model, in_use, created, sweeps, takes, clouds, pivots,"
         " round(error_deg, 3) AS error_deg, nullif(microphone, '') AS microphone FROM models ORDER BY id"},
    [STORED_TRANSIENT] = {"transient", "transients",
                          "SELECT id AS transient, name, created, rate_hz, round(1.0 * frames / rate_hz, 3) AS seconds "
                          "FROM transients ORDER BY id"},
};

const char *upkeep_kind_name(enum stored_kind kind)
{
    return kinds[kind].name;
}

bool upkeep_count(struct store *store, struct store_counts *counts, struct error *err)
{
    struct query query = query_first(store,
                                     "SELECT (SELECT count(DISTINCT sweep) FROM clouds), (SELECT count(*) FROM takes),"
                                     " (SELECT count(*) FROM models), (SELECT count(distance_m) FROM clouds),"
                                     " (SELECT count(*) FROM clouds WHERE elevation_deg != 0),"
                                     " (SELECT count(start_s) FROM takes)",
                                     NULL);
    *counts = (struct store_counts){(size_t)query_integer(&query, 0), (size_t)query_integer(&query, 1),
                                    (size_t)query_integer(&query, 2), (size_t)query_integer(&query, 3),
                                    (size_t)query_integer(&query, 4), (size_t)query_integer(&query, 5)};
    return query_finish(&query, err);
}

static bool add_column(struct query *query, int column, cJSON *row)
{
    const char *name = sqlite3_column_name(query->statement, column);
    if (!name)
        return false;
    if (strcmp(name, "in_use") == 0 || strcmp(name, "finished") == 0)
        return cJSON_AddBoolToObject(row, name, query_integer(query, column) != 0);
    switch (sqlite3_column_type(query->statement, column)) {
    case SQLITE_NULL:
        return cJSON_AddNullToObject(row, name);
    case SQLITE_TEXT:
        return cJSON_AddStringToObject(row, name, query_text(query, column));
    default:
        return cJSON_AddNumberToObject(row, name, query_real(query, column));
    }
}

bool upkeep_list(struct store *store, enum stored_kind kind, cJSON *object, struct error *err)
{
    cJSON *rows = cJSON_AddArrayToObject(object, kinds[kind].table);
    struct query query = query_start(store, kinds[kind].list, NULL);
    bool added = rows != NULL;
    while (added && query_next(&query)) {
        cJSON *row = cJSON_CreateObject();
        added = cJSON_AddItemToArray(rows, row);
        for (int column = 0; added && column < sqlite3_column_count(query.statement); column++)
            added = add_column(&query, column, row);
    }
    return query_finish(&query, err) && (added || error_set(err, "out of memory"));
}

bool upkeep_find_cloud(struct store *store, const char *name, int64_t *id, struct error *err)
{
    if (!sql_integer(store,
                     "SELECT iif(count(*) > 1, -1, id) FROM training_clouds WHERE name = ?1 OR "
                     "name = normal_name(?1) AND NOT EXISTS (SELECT * FROM training_clouds WHERE name = ?1)",
                     SQL_VALUES(SQL_TEXT(name)), id, err))
        return false;
    return *id > 0 || error_set(err, "%s of the sweeps in use has a cloud '%s'; 'pinna use sweep N' picks a sweep",
                                *id ? "more than one" : "none", name);
}

static bool check_model_is_spare(struct store *store, int64_t id, struct error *err)
{
    int64_t needed;
    return sql_integer(store, "SELECT in_use AND (SELECT count(*) FROM models) > 1 FROM models WHERE id = ?",
                       SQL_VALUES(SQL_INTEGER(id)), &needed, err) &&
           (!needed || error_set(err, "model %lld is in use; first 'pinna use' another", (long long)id));
}

bool upkeep_drop(struct store *store, enum stored_kind kind, int64_t id, struct error *err)
{
    char drop[64];
    snprintf(drop, sizeof drop, "DELETE FROM %s WHERE id = ?", kinds[kind].table);
    if (!store_begin_writing(store, err))
        return false;
    const bool dropped =
        (kind != STORED_MODEL || check_model_is_spare(store, id, err)) &&
        sql_run(store, drop, SQL_VALUES(SQL_INTEGER(id)), err) &&
        (sqlite3_changes(store->db) ||
         error_set(err, "%s has no %s %lld", store->path, kinds[kind].name, (long long)id)) &&
        sql_run(store, "DELETE FROM clouds WHERE NOT EXISTS (SELECT * FROM takes WHERE cloud = clouds.id)", NULL, err);
    return store_end(store, dropped, err);
}

bool upkeep_shrink(struct store *store, struct error *err)
{
    return sql_run(store, "PRAGMA incremental_vacuum", NULL, err);
}

/* By the application id in SQLite's header, so that a store too damaged to open can be restored. */
static bool is_store(int descriptor)
{
    enum { APPLICATION_ID_AT = 68 };
    char id[4];
    return pread(descriptor, id, sizeof id, APPLICATION_ID_AT) == sizeof id && memcmp(id, "pina", sizeof id) == 0;
}

static const struct file_kind store_kind = {"a pinna store", .recognises = is_store};

static bool check_target(const char *path, bool replace, struct error *err)
{
    struct stat target;
    const bool exists = stat(path, &target) == 0;
    if (strcmp(path, "-") == 0 || (exists && !S_ISREG(target.st_mode)))
        return error_set(err, "a backup needs the name of a file, which %s is not", path);
    if (exists && replace && store_has_log(path)) /* which goes with the last connection, if a killed process left it */
        store_close(store_open(path, STORE_CREATE, err));
    if (!guard_output(path, &store_kind, err))
        return false;
    if (exists && !replace)
        return error_set(err, "%s exists already; choose another name, or give --replace", path);
    return !store_has_log(path) || error_set(err, "%s is in use: a -wal or -journal file lies beside it", path);
}

static bool copy(struct store *store, const char *path, struct error *err)
{
    if (!schema_present_as_stored(store, err))
        return false;
    char *uri = sql_uri(path, "");
    const bool copied =
        uri ? sql_run(store, "VACUUM INTO ?", SQL_VALUES(SQL_TEXT(uri)), err) : error_set(err, "out of memory");
    if (!copied && sqlite3_errcode(store->db) == SQLITE_FULL)
        error_set(err, "the disk is full");
    sqlite3_free(uri);
    return copied;
}

/* Recordings that others may not read in the store stay closed to them in the copy. */
static void keep_private(const struct store *store, int descriptor)
{
    struct stat source, target;
    if (stat(store->path, &source) == 0 && fstat(descriptor, &target) == 0)
        fchmod(descriptor,
               target.st_mode & (source.st_mode | S_IRWXU | S_ISVTX)); /* not every file system has permissions */
}

static bool accept_take(void *context, const struct take *take, struct error *err)
{
    (void)context, (void)take, (void)err;
    return true;
}

bool backup_write(struct store *store, const char *path, bool replace, struct error *err)
{
    struct whole_file file;
    if (!check_target(path, replace, err) || !takes_visit(store, TAKES_ALL, accept_take, NULL, err) ||
        !models_check_all(store, err) || !transients_check_all(store, err) ||
        !whole_file_begin(&file, path, &store_kind, err))
        return false;
    keep_private(store, fileno(file.stream));
    if (copy(store, file.partial_path, err))
        return whole_file_commit(&file, err);
    whole_file_abandon(&file);
    return error_prefix(err, "cannot back up to %s", path);
}
