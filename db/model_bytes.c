#include "db/model_bytes.h"

#include "core/memory.h"
#include "core/model/upgrade.h"

#include <stdlib.h>
#include <xxhash.h>

int64_t model_bytes_checksum(const void *bytes, size_t size)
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

void *model_bytes_load(struct store *store, int64_t id, int64_t checksum, size_t *size, struct error *err)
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

bool model_bytes_upgrade_all(struct store *store, struct error *err)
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
