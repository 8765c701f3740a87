#include "db/store.h"

#include "core/text.h"
#include "db/models.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x70696e61 }; /* "pina" */

#define ID "id INTEGER PRIMARY KEY AUTOINCREMENT" /* never used again after a drop */
#define CREATED "created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))"

/* Step n leads from version n to n + 1. A released step is never changed. docs/method/code.md explains the columns.
 * Sounds and the models' bytes have tables of their own, so that listing the rest reads few pages. */
static const char *const migrations[] = {
    "CREATE TABLE sweeps (" ID ", " CREATED ",\n"
    "  kind TEXT NOT NULL CHECK (kind IN ('acquired', 'imported')),\n"
    "  plan TEXT NOT NULL,\n"
    "  microphone TEXT,\n"
    "  rate_hz INTEGER,\n"
    "  mixer TEXT,\n"
    "  finished INTEGER NOT NULL DEFAULT 0,\n"
    "  chosen INTEGER NOT NULL DEFAULT 0) STRICT;"

    "CREATE TABLE clouds (" ID ",\n"
    "  sweep INTEGER NOT NULL REFERENCES sweeps ON DELETE CASCADE,\n"
    "  name TEXT NOT NULL,\n"
    "  azimuth_deg REAL,\n"
    "  UNIQUE (sweep, name)) STRICT;"
    "CREATE INDEX clouds_by_azimuth ON clouds (sweep, azimuth_deg);"

    "CREATE TABLE takes (" ID ", " CREATED ",\n"
    "  cloud INTEGER NOT NULL REFERENCES clouds ON DELETE CASCADE,\n"
    "  pass INTEGER,\n"
    "  origin TEXT NOT NULL,\n"
    "  rate_hz INTEGER NOT NULL,\n"
    "  frames INTEGER NOT NULL,\n"
    "  bits INTEGER NOT NULL CHECK (bits IN (16, 24, 32)),\n"
    "  checksum INTEGER NOT NULL,\n"
    "  UNIQUE (cloud, pass)) STRICT;"
    "CREATE INDEX takes_by_checksum ON takes (checksum);"

    "CREATE TABLE sounds (take INTEGER PRIMARY KEY REFERENCES takes ON DELETE CASCADE, bytes BLOB NOT NULL) STRICT;"

    "CREATE TABLE models (" ID ", " CREATED ",\n"
    "  sweeps TEXT NOT NULL,\n"
    "  microphone TEXT NOT NULL,\n"
    "  takes INTEGER NOT NULL,\n"
    "  clouds INTEGER NOT NULL,\n"
    "  pivots INTEGER NOT NULL,\n"
    "  error_deg REAL,\n"
    "  checksum INTEGER NOT NULL,\n"
    "  in_use INTEGER NOT NULL DEFAULT 0) STRICT;"
    "CREATE UNIQUE INDEX one_model_in_use ON models (in_use) WHERE in_use;"

    "CREATE TABLE model_data (model INTEGER PRIMARY KEY REFERENCES models ON DELETE CASCADE,\n"
    "  bytes BLOB NOT NULL) STRICT;"

    "CREATE TABLE transients (" ID ", " CREATED ",\n"
    "  name TEXT NOT NULL UNIQUE,\n"
    "  rate_hz INTEGER NOT NULL,\n"
    "  frames INTEGER NOT NULL,\n"
    "  bits INTEGER NOT NULL CHECK (bits IN (16, 24, 32)),\n"
    "  checksum INTEGER NOT NULL,\n"
    "  bytes BLOB NOT NULL) STRICT;"

    "CREATE VIEW training_sweeps AS SELECT * FROM sweeps WHERE chosen OR (\n"
    "  NOT EXISTS (SELECT * FROM sweeps WHERE chosen) AND id = (SELECT max(sweep) FROM clouds));"

    "CREATE VIEW training_clouds AS\n"
    "  SELECT *, min(id) OVER (PARTITION BY name, azimuth_deg, iif(azimuth_deg IS NULL, id, 0)) AS place\n"
    "  FROM clouds WHERE sweep IN (SELECT id FROM training_sweeps);",

    "ALTER TABLE clouds ADD distance_m REAL;"
    "ALTER TABLE clouds ADD elevation_deg REAL NOT NULL DEFAULT 0;"
    "UPDATE OR IGNORE clouds SET name = normal_name(name) WHERE name != normal_name(name);"
    "DROP INDEX clouds_by_azimuth;"
    "CREATE INDEX clouds_by_place ON clouds (sweep, azimuth_deg, distance_m, elevation_deg);"

    "ALTER TABLE takes ADD channels_offered INTEGER NOT NULL DEFAULT 1;"
    "ALTER TABLE takes ADD channels_kept INTEGER NOT NULL DEFAULT 1;"
    "ALTER TABLE takes ADD kind TEXT NOT NULL DEFAULT 'whole' CHECK (kind IN ('whole', 'slice', 'rendered'));"
    "ALTER TABLE takes ADD start_s REAL;"
    "CREATE INDEX takes_by_cloud ON takes (cloud, channels_offered, channels_kept);"

    "DROP VIEW training_clouds;"
    "CREATE VIEW training_clouds AS SELECT *, min(id) OVER (\n"
    "    PARTITION BY name, azimuth_deg, distance_m, elevation_deg, iif(azimuth_deg IS NULL, id, 0)) AS place\n"
    "  FROM clouds WHERE sweep IN (SELECT id FROM training_sweeps);",
};

static const int64_t VERSION = COUNT_OF(migrations);

/* What the step from version 1 adds, as temporary views, which hide the tables of the same names. */
static const char VERSION_1_AS_CURRENT[] =
    "PRAGMA temp_store = MEMORY;"
    "CREATE TEMP VIEW clouds AS SELECT *, NULL AS distance_m, 0.0 AS elevation_deg FROM main.clouds;"
    "CREATE TEMP VIEW training_clouds AS SELECT *, NULL AS distance_m, 0.0 AS elevation_deg FROM main.training_clouds;"
    "CREATE TEMP VIEW takes AS SELECT *, 1 AS channels_offered, 1 AS channels_kept, 'whole' AS kind, NULL AS start_s "
    "FROM main.takes";

/* What cannot be normalised stays as it is. */
static void normal_name(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(values[0]);
    char name[LIMIT_NAME_BYTES + 1];
    if (text && name_normalise(text, name, &(struct error){0}) && *name)
        sqlite3_result_text(context, name, -1, SQLITE_TRANSIENT);
    else
        sqlite3_result_value(context, values[0]);
}

static void channel_list(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    char text[CHANNEL_TEXT_BYTES];
    sqlite3_result_text(context, channel_list_text((uint64_t)sqlite3_value_int64(values[0]), text), -1,
                        SQLITE_TRANSIENT);
}

/* Gives the connection the SQL functions normal_name(text), after name_normalise, and channel_list(mask). */
static bool schema_define_functions(struct store *store, struct error *err)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    int result = sqlite3_create_function(store->db, "normal_name", 1, flags, NULL, normal_name, NULL, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_create_function(store->db, "channel_list", 1, flags, NULL, channel_list, NULL, NULL);
    return result == SQLITE_OK || sql_fail(store, result, err);
}

/* 0 for a blank database. Fails on another program's, and on a store from a newer pinna. */
static bool read_version(struct store *store, int64_t *version, struct error *err)
{
    struct query query = query_first(store,
                                     "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
                                     "FROM pragma_application_id, pragma_user_version",
                                     NULL);
    const int64_t application = query_integer(&query, 0), tables = query_integer(&query, 2);
    *version = query_integer(&query, 1);
    if (!query_finish(&query, err))
        return false;
    if (application != APPLICATION_ID ? application || *version || tables : *version < 1)
        return error_set(err, "%s is another program's database, not a pinna store", store->path);
    return *version <= VERSION ||
           error_set(err, "%s is from a newer pinna: its version is %lld, and this one reads up to %lld", store->path,
                     (long long)*version, (long long)VERSION);
}

/* Brings a blank or older store, with its models, to this version. Only within a writing transaction. */
static bool schema_migrate(struct store *store, struct error *err)
{
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, (int)VERSION);
    int64_t version; /* read again under the lock, as another process may have been quicker */
    bool migrated = read_version(store, &version, err);
    const bool has_old_models = migrated && version == 1;
    for (; migrated && version < VERSION; version++)
        migrated = sql_script(store, migrations[version], err);
    return migrated && (!has_old_models || models_upgrade_all(store, err)) && sql_script(store, stamp, err);
}

bool schema_present_as_stored(struct store *store, struct error *err)
{
    return sql_script(store,
                      "DROP VIEW IF EXISTS temp.clouds; DROP VIEW IF EXISTS temp.training_clouds; "
                      "DROP VIEW IF EXISTS temp.takes",
                      err);
}

/* A sweep waits this long for a large import to let go of the store. */
enum { BUSY_TIMEOUT_MS = 60000, RETRY_MS = 20 };
enum { LOG_INDEX_BYTES = 1 << 16 }; /* with room to spare */

/* SQLite's other files lie beside the one that any link leads to. -1 if there is none. */
static off_t companion_bytes(const char *path, const char *suffix)
{
    char real[PATH_MAX], companion[PATH_MAX + 16];
    struct stat status;
    snprintf(companion, sizeof companion, "%s%s", realpath(path, real) ? real : path, suffix);
    return stat(companion, &status) == 0 ? status.st_size : -1;
}

bool store_has_log(const char *path)
{
    return companion_bytes(path, "-wal") >= 0 || companion_bytes(path, "-journal") >= 0;
}

static bool log_holds_changes(const char *path)
{
    return companion_bytes(path, "-wal") > 0;
}

/* SQLite makes its log beside the store, so the folder counts too. */
static bool is_writable(const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) && eaccess(real, W_OK) == 0 && eaccess(dirname(real), W_OK) == 0;
}

static bool may_create(enum store_access access)
{
    return access == STORE_CREATE || access == STORE_FILL;
}

static bool check_path(const char *path, enum store_access access, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            return error_set_errno(err, "%s", path);
        return may_create(access) ||
               error_set(err, "there is no store at %s; 'pinna import' or 'pinna acquire' makes one", path);
    }
    if (!S_ISREG(status.st_mode))
        return error_set(err, "%s is %s, not a pinna store", path, S_ISDIR(status.st_mode) ? "a folder" : "a device");
    if (status.st_size == 1) /* which SQLite would take for an empty database */
        return error_set(err, "%s is not a pinna store", path);
    if (eaccess(path, R_OK) != 0)
        return error_set_errno(err, "cannot read %s", path);
    return access == STORE_READ || is_writable(path) ||
           error_set_errno(err, "cannot write %s: it or its folder is read-only", path);
}

/* A reader must make the log's index. It cannot on a full disk or without the right to write, or it would leave one
 * that locks the owner out. While the log is empty the file alone holds everything, so it can do without, by
 * SQLite's "immutable". That takes no locks, and gives wrong rows if a writer comes: see sql_check_unchanged. */
static bool must_read_without_log(const char *path)
{
    struct statvfs disk;
    const bool full = statvfs(path, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize < LOG_INDEX_BYTES;
    return (full || !is_writable(path)) && !log_holds_changes(path);
}

static bool connect(struct store *store, enum store_access access, struct error *err)
{
    store->made = lstat(store->path, &(struct stat){0}) != 0;
    store->stamp = sql_file_stamp(store->path); /* before looking at the log, so that no write falls between the two */
    store->unlocked = access == STORE_READ && must_read_without_log(store->path);
    char *name = sql_uri(store->path, store->unlocked ? "?immutable=1" : "");
    /* A reader asks for writing too, since the last connection to close folds the log into the file. */
    const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | (may_create(access) ? SQLITE_OPEN_CREATE : 0);
    const int result = name ? sqlite3_open_v2(name, &store->db, flags, NULL) : SQLITE_NOMEM;
    sqlite3_free(name);
    if (result != SQLITE_OK)
        return sql_fail(store, result, err);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    return schema_define_functions(store, err);
}

/* SQLite does not wait for a lock when it changes the journal mode. */
static bool enter_wal_mode(struct store *store, struct error *err)
{
    for (int waited_ms = 0; !sql_script(store, "PRAGMA journal_mode = WAL", err); waited_ms += sqlite3_sleep(RETRY_MS))
        if (sqlite3_errcode(store->db) != SQLITE_BUSY || waited_ms >= BUSY_TIMEOUT_MS)
            return false;
    return true;
}

/* A reader that cannot migrate the store sees it as if it had. */
static bool upgrade(struct store *store, enum store_access access, struct error *err)
{
    if (!store->unlocked && store_begin_writing(store, err) && store_end(store, schema_migrate(store, err), err))
        return true;
    return access == STORE_READ && sql_script(store, VERSION_1_AS_CURRENT, err);
}

static bool prepare(struct store *store, enum store_access access, struct error *err)
{
    int64_t version;
    if (!read_version(store, &version, err)) {
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log_holds_changes(store->path), NULL);
        return false;
    }
    if (version == 0 && !may_create(access))
        return error_set(err, "%s is empty; 'pinna import' or 'pinna acquire' fills it", store->path);
    store->log_deferred = version == 0 && access == STORE_FILL;
    return sql_script(store,
                      "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                      "PRAGMA cell_size_check = ON; PRAGMA journal_size_limit = 16777216",
                      err) &&
           (version > 0 || sql_script(store, "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL", err)) &&
           (version == VERSION || upgrade(store, access, err)) &&
           (access == STORE_READ || store->log_deferred || enter_wal_mode(store, err));
}

struct store *store_open(const char *path, enum store_access access, struct error *err)
{
    const size_t path_bytes = strlen(path) + 1;
    struct store *store = memory_new(1, sizeof *store + path_bytes, err);
    if (!store)
        return NULL;
    store->claim = -1;
    memcpy(store->path, path, path_bytes);
    if (check_path(path, access, err) && connect(store, access, err) && prepare(store, access, err))
        return store;
    store_close(store);
    return NULL;
}

/* Under the lock. SQLite refuses to write for any other process that has the removed file open, unless in WAL mode. */
static bool remove_if_unused(struct store *store)
{
    struct error unread;
    int64_t unused = 0;
    const bool removed =
        sql_script(store, "BEGIN IMMEDIATE", &unread) &&
        sql_integer(
            store,
            "SELECT journal_mode != 'wal' AND NOT EXISTS (SELECT * FROM sqlite_sequence) FROM pragma_journal_mode",
            NULL, &unused, &unread) &&
        unused && unlink(store->path) == 0;
    sql_script(store, "ROLLBACK", &unread);
    return removed;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->log_deferred && !(store->made && remove_if_unused(store)))
        enter_wal_mode(store, &(struct error){0}); /* failing that, the next writer does it */
    for (sqlite3_stmt *statement; store->db && (statement = sqlite3_next_stmt(store->db, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(store->db);
    if (store->claim >= 0)
        close(store->claim); /* only now: closing any descriptor of a file drops SQLite's locks on it */
    free(store);
}

const char *store_path(const struct store *store)
{
    return store->path;
}

static bool begin(struct store *store, const char *outermost, struct error *err)
{
    const bool begun = sql_script(store, store->depth ? "SAVEPOINT inner" : outermost, err);
    store->depth += begun;
    return begun;
}

bool store_begin_reading(struct store *store, struct error *err)
{
    return begin(store, "BEGIN", err);
}

/* Takes the lock at once: a transaction that has read cannot wait for it later. */
bool store_begin_writing(struct store *store, struct error *err)
{
    return begin(store, "BEGIN IMMEDIATE", err);
}

bool store_end(struct store *store, bool succeeded, struct error *err)
{
    const bool nested = --store->depth > 0;
    if (sql_check_unchanged(store, err) && succeeded && sql_script(store, nested ? "RELEASE inner" : "COMMIT", err))
        return true;
    /* After some failures, such as a full disk, SQLite has rolled back already, and this finds nothing to undo. */
    sqlite3_exec(store->db, nested ? "ROLLBACK TO inner; RELEASE inner" : "ROLLBACK", NULL, NULL, NULL);
    return false;
}

bool store_claim(struct store *store, struct error *err)
{
    if (store->claim < 0)
        store->claim = open(store->path, O_RDONLY | O_CLOEXEC);
    if (store->claim >= 0 && flock(store->claim, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK ? error_set(err, "another sweep is running on %s", store->path)
                                : error_set_errno(err, "cannot lock %s", store->path);
}

bool store_may_have_changed(const char *path, uint64_t *stamp)
{
    const uint64_t former = *stamp;
    *stamp = sql_file_stamp(path);
    return *stamp != former || log_holds_changes(path);
}
