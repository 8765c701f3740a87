#include "db/backup.h"

#include "db/models.h"
#include "db/schema.h"
#include "db/takes.h"
#include "db/transients.h"
#include "file/whole_file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
