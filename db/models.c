#include "db/models.h"

#include "core/memory.h"
#include "core/model/calibration.h"
#include "core/model/model.h"
#include "db/sql.h"
#include "db/sweeps.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

static int64_t model_bytes_checksum(const void *bytes, size_t size)
{
    return (int64_t)XXH3_64bits(bytes, size);
}

/* Through SQLite's blob interface, which does not make a second copy of a large model. */
static void *read_bytes(struct store *store, int64_t id, size_t *size, struct error *err)
{
    sqlite3_blob *blob;
    int result = sqlite3_blob_open(store->db, "main", "model_data", "bytes", id, false, &blob);
    *size = result == SQLITE_OK ? (size_t)sqlite3_blob_bytes(blob) : 0;
    void *bytes = result == SQLITE_OK ? memory_resize(NULL, *size, 1, err) : NULL;
    if (bytes)
        result = sqlite3_blob_read(blob, bytes, (int)*size, 0);
    sqlite3_blob_close(blob);
    if (result == SQLITE_OK)
        return bytes;
    free(bytes);
    sql_fail(store, result == SQLITE_ERROR ? SQLITE_CORRUPT : result, err); /* the row is missing */
    return NULL;
}

/* Frees the bytes that it is given. */
static void *upgraded(void *bytes, size_t *size, struct error *err)
{
    struct model *model = model_upgrade(bytes, *size, err);
    free(bytes);
    if (!model)
        return NULL;
    bytes = model->bytes;
    *size = model->size;
    model->bytes = NULL;
    model_destroy(model);
    return bytes;
}

/* Gives today's form, whichever is stored, for the caller to free. Fails if the bytes do not match the checksum. */
static void *model_bytes_load(struct store *store, int64_t id, int64_t checksum, size_t *size, struct error *err)
{
    void *bytes = read_bytes(store, id, size, err);
    if (bytes && model_bytes_checksum(bytes, *size) != checksum) {
        free(bytes);
        error_set(err, "%s: model %lld is damaged; train again or 'pinna use' another, then drop it", store->path,
                  (long long)id);
        return NULL;
    }
    return bytes && model_needs_upgrade(bytes, *size) ? upgraded(bytes, size, err) : bytes;
}

static bool rewrite(struct store *store, int64_t id, const void *bytes, size_t size, struct error *err)
{
    return sql_run(store, "UPDATE model_data SET bytes = ? WHERE model = ?",
                   SQL_VALUES(SQL_BLOB(bytes, size), SQL_INTEGER(id)), err) &&
           sql_run(store, "UPDATE models SET checksum = ? WHERE id = ?",
                   SQL_VALUES(SQL_INTEGER(model_bytes_checksum(bytes, size)), SQL_INTEGER(id)), err);
}

bool models_upgrade_all(struct store *store, struct error *err)
{
    /* Sorting takes all rows out before the first is changed. */
    struct query query = query_start(store, "SELECT id, checksum FROM models ORDER BY checksum", NULL);
    bool rewritten = true;
    while (rewritten && query_next(&query)) {
        const int64_t id = query_integer(&query, 0);
        size_t size;
        void *bytes = model_bytes_load(store, id, query_integer(&query, 1), &size, &(struct error){0});
        /* After some failures SQLite ends the transaction, and what came next would be committed alone. */
        rewritten = bytes ? rewrite(store, id, bytes, size, err)
                          : !sqlite3_get_autocommit(store->db) || sql_fail(store, SQLITE_IOERR, err);
        free(bytes);
    }
    return query_finish(&query, err) && rewritten;
}

static bool make_current(struct store *store, int64_t id, struct error *err)
{
    return sql_run(store, "UPDATE models SET in_use = 0 WHERE in_use", NULL, err) &&
           sql_run(store, "UPDATE models SET in_use = 1 WHERE id = ?", SQL_VALUES(SQL_INTEGER(id)), err) &&
           (sqlite3_changes(store->db) || error_set(err, "%s has no model %lld", store->path, (long long)id));
}

bool models_add(struct store *store, const void *bytes, size_t size, const struct training_set *set, double error_deg,
                int64_t *id, struct error *err)
{
    if (!store_begin_writing(store, err))
        return false;
    const bool added = sql_insert(store,
                                  "INSERT INTO models (sweeps, microphone, takes, clouds, pivots, error_deg, checksum) "
                                  "VALUES (?, ?, ?, ?, ?, ?, ?)",
                                  SQL_VALUES(SQL_TEXT(set->sweeps), SQL_TEXT(set->microphone), SQL_INTEGER(set->takes),
                                             SQL_INTEGER(set->clouds), SQL_INTEGER(set->pivots), SQL_REAL(error_deg),
                                             SQL_INTEGER(model_bytes_checksum(bytes, size))),
                                  id, err) &&
                       sql_run(store, "INSERT INTO model_data VALUES (?, ?)",
                               SQL_VALUES(SQL_INTEGER(*id), SQL_BLOB(bytes, size)), err) &&
                       make_current(store, *id, err);
    return store_end(store, added, err);
}

bool models_current(struct store *store, struct stored_model *model, struct error *err)
{
    struct query query = query_first(store, "SELECT id, checksum, microphone FROM models WHERE in_use", NULL);
    *model = (struct stored_model){.id = query_integer(&query, 0), .checksum = query_integer(&query, 1)};
    snprintf(model->microphone, sizeof model->microphone, "%s", query_text(&query, 2));
    return query_finish(&query, err);
}

static bool load(struct store *store, struct stored_model *model, void **bytes, size_t *size, struct error *err)
{
    if (!models_current(store, model, err))
        return false;
    if (!model->id)
        return error_set(err, "%s has no model yet; 'pinna train' makes one", store->path);
    *bytes = model_bytes_load(store, model->id, model->checksum, size, err);
    return *bytes != NULL;
}

void *models_load_current(struct store *store, struct stored_model *model, size_t *size, struct error *err)
{
    void *bytes = NULL;
    if (store_begin_reading(store, err) && store_end(store, load(store, model, &bytes, size, err), err))
        return bytes;
    free(bytes);
    return NULL;
}

bool models_use(struct store *store, int64_t id, struct error *err)
{
    if (!store_begin_writing(store, err))
        return false;
    struct stored_model model;
    void *bytes = NULL;
    size_t size;
    const bool usable = make_current(store, id, err) && load(store, &model, &bytes, &size, err);
    free(bytes);
    return store_end(store, usable, err);
}

bool models_check_all(struct store *store, struct error *err)
{
    struct query query = query_start(store, "SELECT id, checksum FROM models", NULL);
    bool intact = true;
    while (intact && query_next(&query)) {
        size_t size;
        void *bytes = model_bytes_load(store, query_integer(&query, 0), query_integer(&query, 1), &size, err);
        intact = bytes != NULL;
        free(bytes);
    }
    return query_finish(&query, err) && intact;
}

/* In whole degrees, and with a step's margin at either end. A very long list of sweeps was stored cut off. */
static bool find_sweeps_to_join(struct store *store, const struct model *model, struct model_origin *origin,
                                struct error *err)
{
    const struct calibration_header *header = model->calibration.header;
    const double from_deg = model->calibration.clouds[0].azimuth_deg - header->step_deg - 1;
    const double span_deg =
        360 - coverage_gap_deg(&model->calibration, header->sizes.clouds - 1) + 2 * header->step_deg + 2;
    struct query query =
        query_start(store,
                    "WITH own AS (SELECT value FROM models, json_each('[' || rtrim(sweeps, ', ') || ']')"
                    "  WHERE models.id = ?1),"
                    " takes_of AS (SELECT sweep, azimuth_deg, channels_offered, channels_kept"
                    "  FROM clouds JOIN takes ON cloud = clouds.id) "
                    "SELECT replace(group_concat(DISTINCT sweep) || ' ' || (SELECT group_concat(value) FROM own),"
                    " ',', ' ') FROM takes_of WHERE sweep < (SELECT max(value) FROM own) AND sweep NOT IN own"
                    " AND CAST(azimuth_deg - ?2 + 1440 AS INTEGER) % 360 > ?3"
                    " AND (channels_offered, channels_kept) IN"
                    "  (SELECT channels_offered, channels_kept FROM takes_of WHERE sweep IN own)",
                    SQL_VALUES(SQL_INTEGER(model->id), SQL_REAL(from_deg), SQL_REAL(span_deg)));
    if (!header->closed && query_next(&query))
        snprintf(origin->sweeps_to_join, sizeof origin->sweeps_to_join, "%s", query_text(&query, 0));
    return query_finish(&query, err);
}

bool model_origin_read(struct store *store, const struct model *model, struct model_origin *origin, struct error *err)
{
    struct training_set now;
    if (!sweeps_training_set(store, &now, err))
        return false;
    struct query query = query_first(
        store,
        "SELECT strftime('%Y-%m-%d %H:%M', created), microphone, takes, "
        " (sweeps, takes, clouds, pivots) != (?, ?, ?, ?)"
        " OR created < (SELECT max(takes.created) FROM training_clouds JOIN takes ON cloud = training_clouds.id) "
        "FROM models WHERE id = ?",
        SQL_VALUES(SQL_TEXT(now.sweeps), SQL_INTEGER(now.takes), SQL_INTEGER(now.clouds), SQL_INTEGER(now.pivots),
                   SQL_INTEGER(model->id)));
    *origin = (struct model_origin){.takes = (size_t)query_integer(&query, 2), .outdated = query_integer(&query, 3)};
    snprintf(origin->trained, sizeof origin->trained, "%s", query_text(&query, 0));
    snprintf(origin->microphone, sizeof origin->microphone, "%s", query_text(&query, 1));
    return query_finish(&query, err) && find_sweeps_to_join(store, model, origin, err);
}
