#include "db/takes.h"

#include "core/limits.h"
#include "core/memory.h"
#include "db/sql.h"
#include "db/sweeps.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* More than writing a label as text and reading it back can change it. */
static const double ROUNDING = 1e-6;

static const char *const KIND_NAMES[] = {[TAKE_WHOLE] = "whole", [TAKE_SLICE] = "slice", [TAKE_RENDERED] = "rendered"};

#define TAKES_OF(cloud_id, clouds)                                                                                     \
    "SELECT " cloud_id ", takes.id, sweep, name, azimuth_deg, pass, origin, rate_hz, bits, checksum, "                 \
    "ifnull(distance_m, 0), elevation_deg, channels_offered, channels_kept, kind, ifnull(start_s, 0) FROM " clouds     \
    " AS clouds JOIN takes ON cloud = clouds.id "

struct label_conflict cloud_labels_conflict(struct cloud_labels first, struct cloud_labels second)
{
    if (fabs(remainder(first.azimuth_deg - second.azimuth_deg, 360)) > ROUNDING)
        return (struct label_conflict){"azimuths", first.azimuth_deg, second.azimuth_deg};
    if (first.distance_m > 0 && second.distance_m > 0 && fabs(first.distance_m - second.distance_m) > ROUNDING)
        return (struct label_conflict){"distances", first.distance_m, second.distance_m};
    if (fabs(first.elevation_deg - second.elevation_deg) > ROUNDING)
        return (struct label_conflict){"elevations", first.elevation_deg, second.elevation_deg};
    return (struct label_conflict){0};
}

const char *takes_name_for(double azimuth_deg, char room[TAKES_NAME_BYTES])
{
    snprintf(room, TAKES_NAME_BYTES, "az%.10g", azimuth_deg + 0); /* adding zero turns -0 into 0 */
    return room;
}

static const char *cloud_name(const struct take *take, char room[TAKES_NAME_BYTES])
{
    return take->cloud ? take->cloud : takes_name_for(take->azimuth_deg, room);
}

static struct cloud_labels labels_of(const struct take *take)
{
    return (struct cloud_labels){take->azimuth_deg, take->distance_m, take->elevation_deg};
}

/* The row's first columns are a cloud's id, azimuth, distance and elevation. */
static struct cloud_labels stored_labels(struct query *row)
{
    return (struct cloud_labels){query_real(row, 1), query_real(row, 2), query_real(row, 3)};
}

bool takes_check_sound(struct sound sound, struct error *err)
{
    const double seconds = (double)sound.frames / sound.rate_hz;
    if (sound.rate_hz < LIMIT_LOWEST_RATE_HZ || sound.rate_hz > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, "its rate of %d Hz is outside the limits", sound.rate_hz);
    if (seconds < LIMIT_SHORTEST_MS / 1000.)
        return error_set(err, "too short: it lasts %.3g s, and a take needs %g s", seconds, LIMIT_SHORTEST_MS / 1000.);
    return seconds <= LIMIT_TAKE_SECONDS || error_set(err, "longer than the limit of %d s", LIMIT_TAKE_SECONDS);
}

static bool add_cloud(struct store *store, struct take *take, const char *name, struct error *err)
{
    const struct sql_value *sweep = SQL_VALUES(SQL_INTEGER(take->sweep_id));
    int64_t clouds;
    if (!sql_integer(store, "SELECT count(*) FROM clouds WHERE sweep = ?", sweep, &clouds, err))
        return false;
    if (clouds >= LIMIT_CLOUDS)
        return error_set(err, "a sweep may have at most %d clouds", LIMIT_CLOUDS);
    return sql_insert(store,
                      "INSERT INTO clouds (sweep, name, azimuth_deg, distance_m, elevation_deg) "
                      "VALUES (?, normal_name(?), ?, nullif(?, 0), ?)",
                      SQL_VALUES(SQL_INTEGER(take->sweep_id), SQL_TEXT(name), SQL_REAL(take->azimuth_deg),
                                 SQL_REAL(take->distance_m), SQL_REAL(take->elevation_deg)),
                      &take->cloud_id, err);
}

/* Gives the take's cloud the labels that it lacks. */
static bool label_cloud(struct store *store, const struct take *take, struct cloud_labels stored, struct error *err)
{
    const bool lacks =
        (isnan(stored.azimuth_deg) && !isnan(take->azimuth_deg)) || (isnan(stored.distance_m) && take->distance_m > 0);
    return !lacks ||
           sql_run(store,
                   "UPDATE clouds SET azimuth_deg = ifnull(azimuth_deg, ?), "
                   "distance_m = ifnull(distance_m, nullif(?, 0)) WHERE id = ?",
                   SQL_VALUES(SQL_REAL(take->azimuth_deg), SQL_REAL(take->distance_m), SQL_INTEGER(take->cloud_id)),
                   err);
}

static bool join_cloud(struct store *store, struct take *take, struct error *err)
{
    if (!take->cloud && isnan(take->azimuth_deg))
        return error_set(err, "a take needs a cloud or an azimuth");
    char room[TAKES_NAME_BYTES];
    const char *name = cloud_name(take, room);
    struct query query = query_first(
        store,
        "SELECT id, azimuth_deg, distance_m, elevation_deg FROM clouds WHERE sweep = ? AND name = normal_name(?)",
        SQL_VALUES(SQL_INTEGER(take->sweep_id), SQL_TEXT(name)));
    take->cloud_id = query_integer(&query, 0);
    const struct cloud_labels stored = stored_labels(&query);
    if (!query_finish(&query, err))
        return false;
    if (!take->cloud_id)
        return add_cloud(store, take, name, err);
    const struct label_conflict conflict = cloud_labels_conflict(stored, labels_of(take));
    if (conflict.what)
        return error_set(err, "cloud '%s' has two %s: %.10g in sweep %lld, and now %.10g", name, conflict.what,
                         conflict.first, (long long)take->sweep_id, conflict.second);
    return label_cloud(store, take, stored, err);
}

static bool check_layout(struct store *store, const struct take *take, struct error *err)
{
    struct channel_layout stored;
    char texts[2][CHANNEL_TEXT_BYTES];
    return sweeps_layout(store, take->sweep_id, &stored, err) &&
           (!stored.offered || channel_layouts_agree(stored, take->layout) ||
            error_set(err, "sweep %lld holds %s, but %s has %s", (long long)take->sweep_id,
                      channel_layout_text(stored, texts[0]), take->origin,
                      channel_layout_text(take->layout, texts[1])));
}

static bool insert(struct store *store, struct take *take, struct packed_sound packed, struct error *err)
{
    return sql_insert(store,
                      "INSERT INTO takes (cloud, pass, origin, rate_hz, frames, bits, checksum, channels_offered, "
                      "channels_kept, kind, start_s) "
                      "VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      SQL_VALUES(SQL_INTEGER(take->cloud_id), SQL_INTEGER(take->pass), SQL_TEXT(take->origin),
                                 SQL_INTEGER(packed.rate_hz), SQL_INTEGER(take->sound.frames), SQL_INTEGER(packed.bits),
                                 SQL_INTEGER(packed.checksum), SQL_INTEGER(take->layout.offered),
                                 SQL_INTEGER(take->layout.kept), SQL_TEXT(KIND_NAMES[take->kind]),
                                 SQL_REAL(take->kind == TAKE_SLICE ? take->start_s : NAN)),
                      &take->id, err) &&
           sql_run(store, "INSERT INTO sounds VALUES (?, ?)",
                   SQL_VALUES(SQL_INTEGER(take->id), SQL_BLOB(packed.bytes, packed.size)), err);
}

bool takes_add_packed(struct store *store, struct take *take, struct packed_sound packed, struct error *err)
{
    take->layout = take->layout.offered ? take->layout : channel_layout_all(take->sound.channels);
    assert(channel_layout_count(take->layout) == take->sound.channels);
    return check_layout(store, take, err) && join_cloud(store, take, err) && insert(store, take, packed, err);
}

bool takes_add(struct store *store, struct take *take, struct error *err)
{
    if (!takes_check_sound(take->sound, err))
        return error_prefix(err, "%s", take->origin);
    struct packed_sound packed;
    const bool added = packed_sound_pack(take->sound, &packed, err) && store_begin_writing(store, err) &&
                       store_end(store, takes_add_packed(store, take, packed, err), err);
    free(packed.room);
    return added;
}

bool takes_has_pass(struct store *store, const struct take *take, bool *has, struct error *err)
{
    char room[TAKES_NAME_BYTES];
    int64_t count;
    const bool asked =
        sql_integer(store,
                    "SELECT count(*) FROM clouds JOIN takes ON cloud = clouds.id WHERE sweep = ? AND name = "
                    "normal_name(?) AND pass = ?",
                    SQL_VALUES(SQL_INTEGER(take->sweep_id), SQL_TEXT(cloud_name(take, room)), SQL_INTEGER(take->pass)),
                    &count, err);
    *has = count > 0;
    return asked;
}

/* The row is a stored take's cloud and place, then its id, its sweep and its cloud's name. */
static bool labels_agree(struct query *row, const struct take *take, struct error *err)
{
    char room[TAKES_NAME_BYTES], label[64] = "no azimuth";
    const char *name = query_text(row, 6);
    const struct cloud_labels stored = stored_labels(row);
    const struct label_conflict conflict = cloud_labels_conflict(stored, labels_of(take));
    if (!conflict.what &&
        (isnan(stored.azimuth_deg) ? strcmp(name, cloud_name(take, room)) == 0 : !isnan(take->azimuth_deg)))
        return true;
    if (conflict.what)
        snprintf(label, sizeof label, "%.*s %.10g", (int)strlen(conflict.what) - 1, conflict.what, conflict.first);
    else if (!isnan(stored.azimuth_deg))
        snprintf(label, sizeof label, "azimuth %.10g", stored.azimuth_deg);
    return error_set(err,
                     "%s is take %lld already, in cloud '%s' with %s; to label it anew, first 'pinna drop' that cloud "
                     "or sweep %lld",
                     take->origin, (long long)take->id, name, label, (long long)take->sweep_id);
}

bool takes_recognise(struct store *store, int64_t checksum, struct take *take, struct error *err)
{
    struct query query =
        query_first(store,
                    "SELECT cloud, azimuth_deg, distance_m, elevation_deg, takes.id, sweep, name "
                    "FROM takes JOIN clouds ON cloud = clouds.id WHERE checksum = ? ORDER BY sweep DESC",
                    SQL_VALUES(SQL_INTEGER(checksum)));
    const struct cloud_labels stored = stored_labels(&query);
    take->cloud_id = query_integer(&query, 0);
    take->id = query_integer(&query, 4);
    take->sweep_id = query_integer(&query, 5);
    const bool agreed = !take->id || labels_agree(&query, take, err);
    return query_finish(&query, err) && agreed && (!take->id || label_cloud(store, take, stored, err));
}

/* Sounds are fetched one by one, and not in the query for the takes, which would have to sort them. */
static bool load_sound(struct store *store, struct take *take, struct packed_sound packed, struct error *err)
{
    struct query query =
        query_first(store, "SELECT bytes FROM sounds WHERE take = ?", SQL_VALUES(SQL_INTEGER(take->id)));
    packed.bytes = query_bytes(&query, 0, &packed.size);
    const bool loaded = packed_sound_is_intact(packed)
                            ? packed_sound_unpack(packed, &take->sound, err)
                            : error_set(err, "%s: take %lld (%s) is damaged; 'pinna drop take %lld' removes it",
                                        store->path, (long long)take->id, take->origin, (long long)take->id);
    return query_finish(&query, err) && loaded;
}

static enum take_kind kind_named(const char *name)
{
    enum take_kind kind = COUNT_OF(KIND_NAMES) - 1;
    while (kind && strcmp(name, KIND_NAMES[kind]) != 0)
        kind--;
    return kind;
}

static bool visit_row(struct query *query, take_visitor *visit, void *context, struct error *err)
{
    struct take take = {.cloud_id = query_integer(query, 0),
                        .id = query_integer(query, 1),
                        .sweep_id = query_integer(query, 2),
                        .cloud = query_text(query, 3),
                        .azimuth_deg = query_real(query, 4),
                        .pass = (int)query_integer(query, 5),
                        .origin = query_text(query, 6),
                        .distance_m = query_real(query, 10),
                        .elevation_deg = query_real(query, 11),
                        .layout = {(int)query_integer(query, 12), (uint64_t)query_integer(query, 13)},
                        .kind = kind_named(query_text(query, 14)),
                        .start_s = query_real(query, 15)};
    const struct packed_sound packed = {
        .rate_hz = (int)query_integer(query, 7),
        .bits = (int)query_integer(query, 8),
        .checksum = query_integer(query, 9),
        .channels = channel_layout_is_valid(take.layout) ? channel_layout_count(take.layout) : 0};
    const bool visited = query_ok(query) && load_sound(query->store, &take, packed, err) && visit(context, &take, err);
    free(take.sound.samples);
    return visited;
}

static bool visit_all(struct store *store, const char *sql, const struct sql_value *values, take_visitor *visit,
                      void *context, struct error *err)
{
    if (!store_begin_reading(store, err))
        return false;
    struct query query = query_start(store, sql, values);
    bool visited = true;
    while (visited && query_next(&query))
        visited = visit_row(&query, visit, context, err);
    return store_end(store, query_finish(&query, err) && visited, err);
}

/* Labels have no checksum, but the indexes hold a second copy of each, which SQLite compares. */
static bool check_labels(struct store *store, struct error *err)
{
    int64_t faults;
    return sql_integer(store,
                       "SELECT count(*) FROM (SELECT * FROM pragma_integrity_check('clouds', 'main') UNION ALL "
                       "SELECT * FROM pragma_integrity_check('takes', 'main')) WHERE integrity_check != 'ok'",
                       NULL, &faults, err) &&
           (!faults || sql_fail(store, SQLITE_CORRUPT, err));
}

bool takes_visit(struct store *store, enum take_choice choice, take_visitor *visit, void *context, struct error *err)
{
    const char *sql = choice == TAKES_ALL ? TAKES_OF("clouds.id", "clouds") "ORDER BY 1, 2"
                                          : TAKES_OF("place", "training_clouds") "ORDER BY 1, 2";
    return check_labels(store, err) && visit_all(store, sql, NULL, visit, context, err);
}

bool takes_visit_ends(struct store *store, int64_t sweep_id, take_visitor *visit, void *context, struct error *err)
{
    const char *sql =
        "WITH own AS (SELECT takes.id FROM takes JOIN clouds ON cloud = clouds.id WHERE sweep = ?) " TAKES_OF(
            "clouds.id",
            "clouds") "WHERE takes.id IN (SELECT min(id) FROM own UNION SELECT max(id) FROM own) ORDER BY 2";
    return visit_all(store, sql, SQL_VALUES(SQL_INTEGER(sweep_id)), visit, context, err);
}
