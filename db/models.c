#include "db/models.h"

#include "db/model_bytes.h"

#include <stdio.h>
#include <stdlib.h>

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
    const bool added =
        sql_integer(store,
                    "INSERT INTO models (sweeps, microphone, takes, clouds, pivots, error_deg, checksum) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
                    SQL_VALUES(SQL_TEXT(set->sweeps), SQL_TEXT(set->microphone), SQL_INTEGER(set->takes),
                               SQL_INTEGER(set->clouds), SQL_INTEGER(set->pivots), SQL_REAL(error_deg),
                               SQL_INTEGER(model_bytes_checksum(bytes, size))),
                    id, err) &&
        sql_run(store, "INSERT INTO model_data VALUES (?, ?)", SQL_VALUES(SQL_INTEGER(*id), SQL_BLOB(bytes, size)),
                err) &&
        make_current(store, *id, err);
    return store_end(store, added, err);
}

bool models_current(struct store *store, struct stored_model *model, struct error *err)
{
    struct query query = query_start(store, "SELECT id, checksum, microphone FROM models WHERE in_use", NULL);
    *model = (struct stored_model){0};
    if (query_next(&query)) {
        model->id = query_integer(&query, 0);
        model->checksum = query_integer(&query, 1);
        snprintf(model->microphone, sizeof model->microphone, "%s", query_text(&query, 2));
    }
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
