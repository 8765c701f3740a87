#include "db/store.h"

#include "core/memory.h"
#include "db/sql.h"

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

static bool upgrade(struct store *store, enum store_access access, struct error *err)
{
    if (!store->unlocked && store_begin_writing(store, err) && store_end(store, schema_migrate(store, err), err))
        return true;
    return access == STORE_READ && schema_present_as_current(store, err);
}

static bool prepare(struct store *store, enum store_access access, struct error *err)
{
    enum schema_state state;
    if (!schema_inspect(store, &state, err)) {
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log_holds_changes(store->path), NULL);
        return false;
    }
    if (state == SCHEMA_BLANK && !may_create(access))
        return error_set(err, "%s is empty; 'pinna import' or 'pinna acquire' fills it", store->path);
    store->log_deferred = state == SCHEMA_BLANK && access == STORE_FILL;
    return sql_script(store,
                      "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                      "PRAGMA cell_size_check = ON; PRAGMA journal_size_limit = 16777216",
                      err) &&
           (state != SCHEMA_BLANK ||
            sql_script(store, "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL", err)) &&
           (state == SCHEMA_CURRENT || upgrade(store, access, err)) &&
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
    sql_close(store);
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
