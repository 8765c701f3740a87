/* The store's tables, and the steps from each version to the next. */
#include "db/sql.h"

#include "core/channel_layout.h"
#include "core/memory.h"
#include "core/name.h"
#include "db/models.h"

#include <stdio.h>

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

bool schema_define_functions(struct store *store, struct error *err)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    int result = sqlite3_create_function(store->db, "normal_name", 1, flags, NULL, normal_name, NULL, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_create_function(store->db, "channel_list", 1, flags, NULL, channel_list, NULL, NULL);
    return result == SQLITE_OK || sql_fail(store, result, err);
}

static bool read_version(struct store *store, int64_t *version, struct error *err)
{
    struct query query = query_start(store,
                                     "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
                                     "FROM pragma_application_id, pragma_user_version",
                                     NULL);
    query_next(&query);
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

bool schema_inspect(struct store *store, enum schema_state *state, struct error *err)
{
    int64_t version;
    if (!read_version(store, &version, err))
        return false;
    *state = version == VERSION ? SCHEMA_CURRENT : version ? SCHEMA_OLDER : SCHEMA_BLANK;
    return true;
}

bool schema_migrate(struct store *store, struct error *err)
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

bool schema_present_as_current(struct store *store, struct error *err)
{
    return sql_script(store, VERSION_1_AS_CURRENT, err);
}

bool schema_present_as_stored(struct store *store, struct error *err)
{
    return sql_script(store,
                      "DROP VIEW IF EXISTS temp.clouds; DROP VIEW IF EXISTS temp.training_clouds; "
                      "DROP VIEW IF EXISTS temp.takes",
                      err);
}
