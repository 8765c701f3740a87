#include "db/upkeep.h"

#include "db/sql.h"

#include <string.h>

static const struct {
    const char *name, *plural, *list, *drop;
} kinds[STORED_KINDS] = {
    [STORED_SWEEP] = {"sweep", "sweeps",
                      "SELECT id AS sweep, id IN (SELECT id FROM training_sweeps) AS in_use, created, kind,"
                      " (SELECT count(*) FROM clouds JOIN takes ON cloud = clouds.id WHERE sweep = sweeps.id) AS takes,"
                      " (SELECT count(*) FROM clouds WHERE sweep = sweeps.id) AS clouds,"
                      " (SELECT count(azimuth_deg) FROM clouds WHERE sweep = sweeps.id) AS pivots,"
                      " (SELECT channel_list(channels_kept) FROM clouds JOIN takes ON cloud = clouds.id"
                      "  WHERE sweep = sweeps.id) AS channels,"
                      " finished, microphone, rate_hz, plan, mixer FROM sweeps ORDER BY id",
                      "DELETE FROM sweeps WHERE id = ?"},
    [STORED_CLOUD] = {"cloud", "clouds",
                      "SELECT name AS cloud, sweep, azimuth_deg, distance_m, nullif(elevation_deg, 0) AS elevation_deg,"
                      " (SELECT count(*) FROM takes WHERE cloud = clouds.id) AS takes "
                      "FROM clouds ORDER BY sweep, azimuth_deg NULLS LAST, id",
                      "DELETE FROM clouds WHERE id = ?"},
    [STORED_TAKE] = {"take", "takes",
                     "SELECT takes.id AS take, sweep, name AS cloud, azimuth_deg, pass, rate_hz,"
                     " round(1.0 * frames / rate_hz, 3) AS seconds, channel_list(channels_kept) AS channels,"
                     " channels_offered, created, kind, origin, start_s "
                     "FROM takes JOIN clouds ON takes.cloud = clouds.id ORDER BY takes.id",
                     "DELETE FROM takes WHERE id = ?"},
    [STORED_MODEL] = {"model", "models",
                      "SELECT id AS model, in_use, created, sweeps, takes, clouds, pivots,"
                      " round(error_deg, 3) AS error_deg, nullif(microphone, '') AS microphone FROM models ORDER BY id",
                      "DELETE FROM models WHERE id = ?"},
    [STORED_TRANSIENT] = {"transient", "transients",
                          "SELECT id AS transient, name, created, rate_hz, round(1.0 * frames / rate_hz, 3) AS seconds "
                          "FROM transients ORDER BY id",
                          "DELETE FROM transients WHERE id = ?"},
};

const char *upkeep_kind_name(enum stored_kind kind)
{
    return kinds[kind].name;
}

bool upkeep_count(struct store *store, struct store_counts *counts, struct error *err)
{
    struct query query = query_start(store,
                                     "SELECT (SELECT count(DISTINCT sweep) FROM clouds), (SELECT count(*) FROM takes),"
                                     " (SELECT count(*) FROM models), (SELECT count(distance_m) FROM clouds),"
                                     " (SELECT count(*) FROM clouds WHERE elevation_deg != 0),"
                                     " (SELECT count(start_s) FROM takes)",
                                     NULL);
    query_next(&query);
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
    cJSON *rows = cJSON_AddArrayToObject(object, kinds[kind].plural);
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
    if (!store_begin_writing(store, err))
        return false;
    const bool dropped =
        (kind != STORED_MODEL || check_model_is_spare(store, id, err)) &&
        sql_run(store, kinds[kind].drop, SQL_VALUES(SQL_INTEGER(id)), err) &&
        (sqlite3_changes(store->db) ||
         error_set(err, "%s has no %s %lld", store->path, kinds[kind].name, (long long)id)) &&
        sql_run(store, "DELETE FROM clouds WHERE NOT EXISTS (SELECT * FROM takes WHERE cloud = clouds.id)", NULL, err);
    return store_end(store, dropped, err);
}

bool upkeep_shrink(struct store *store, struct error *err)
{
    return sql_run(store, "PRAGMA incremental_vacuum", NULL, err);
}
