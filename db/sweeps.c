#include "db/sweeps.h"

#include "core/limits.h"
#include "db/sql.h"

#include <stdio.h>

bool sweeps_add(struct store *store, const struct sweep *sweep, int64_t *id, struct error *err)
{
    if (!store_begin_writing(store, err))
        return false;
    const bool added =
        sql_run(store, "UPDATE sweeps SET chosen = 0", NULL, err) &&
        sql_insert(store,
                   "INSERT INTO sweeps (kind, plan, microphone, mixer, rate_hz) VALUES (?, ?, ?, ?, nullif(?, 0))",
                   SQL_VALUES(SQL_TEXT(sweep->imported ? "imported" : "acquired"), SQL_TEXT(sweep->plan),
                              SQL_TEXT(sweep->microphone), SQL_TEXT(sweep->mixer), SQL_INTEGER(sweep->rate_hz)),
                   id, err);
    return store_end(store, added, err);
}

bool sweeps_finish(struct store *store, int64_t id, struct error *err)
{
    return sql_run(store, "UPDATE sweeps SET finished = 1 WHERE id = ?", SQL_VALUES(SQL_INTEGER(id)), err);
}

bool sweeps_layout(struct store *store, int64_t id, struct channel_layout *layout, struct error *err)
{
    struct query query = query_first(
        store,
        "SELECT channels_offered, channels_kept FROM clouds JOIN takes ON cloud = clouds.id WHERE sweep = ? LIMIT 1",
        SQL_VALUES(SQL_INTEGER(id)));
    *layout = (struct channel_layout){(int)query_integer(&query, 0), (uint64_t)query_integer(&query, 1)};
    return query_finish(&query, err);
}

bool sweeps_find_unfinished(struct store *store, struct unfinished_sweep *sweep, struct error *err)
{
    struct query query = query_first(
        store,
        "SELECT sweeps.id, max(takes.id), count(takes.id), plan, microphone, sweeps.rate_hz "
        "FROM sweeps JOIN clouds ON sweep = sweeps.id JOIN takes ON cloud = clouds.id "
        "WHERE NOT finished AND sweeps.id = (SELECT max(id) FROM sweeps WHERE kind = 'acquired') GROUP BY 1",
        NULL);
    sweep->id = query_integer(&query, 0);
    sweep->last_take_id = query_integer(&query, 1);
    sweep->takes = (size_t)query_integer(&query, 2);
    snprintf(sweep->plan, sizeof sweep->plan, "%s", query_text(&query, 3));
    snprintf(sweep->microphone, sizeof sweep->microphone, "%s", query_text(&query, 4));
    sweep->rate_hz = (int)query_integer(&query, 5);
    return query_finish(&query, err);
}

static bool choose(struct store *store, int64_t id, struct error *err)
{
    return sql_run(store, "UPDATE sweeps SET chosen = 1 WHERE id = ?", SQL_VALUES(SQL_INTEGER(id)), err) &&
           (sqlite3_changes(store->db) || error_set(err, "%s has no sweep %lld", store->path, (long long)id));
}

bool sweeps_choose(struct store *store, const int64_t *ids, size_t count, struct error *err)
{
    if (!store_begin_writing(store, err))
        return false;
    bool chosen = sql_run(store, "UPDATE sweeps SET chosen = 0", NULL, err);
    for (size_t i = 0; chosen && i < count; i++)
        chosen = choose(store, ids[i], err);
    return store_end(store, chosen, err);
}

bool sweeps_training_array(struct store *store, char name[PATH_MAX], struct error *err)
{
    struct query query = query_start(store,
                                     "SELECT substr(plan, instr(plan, ?1) + length(?1)) FROM training_sweeps "
                                     "WHERE kind = 'acquired' AND instr(plan, ?1) ORDER BY id DESC",
                                     SQL_VALUES(SQL_TEXT(SWEEP_ARRAY_MARK)));
    snprintf(name, PATH_MAX, "%s", query_next(&query) ? query_text(&query, 0) : "");
    return query_finish(&query, err);
}

static bool find_shared_layout(struct store *store, struct channel_layout *shared, struct error *err)
{
    struct query query = query_start(store, "SELECT DISTINCT sweep FROM training_clouds ORDER BY 1 DESC", NULL);
    bool agreed = true;
    for (long long newest = 0; agreed && query_next(&query);) {
        const long long id = query_integer(&query, 0);
        struct channel_layout layout;
        char texts[2][CHANNEL_TEXT_BYTES];
        agreed = sweeps_layout(store, id, &layout, err);
        if (!newest) {
            newest = id;
            *shared = layout;
        }
        agreed = agreed &&
                 (channel_layouts_agree(layout, *shared) ||
                  error_set(err, "sweeps %lld and %lld cannot be combined: one holds %s and the other %s", id, newest,
                            channel_layout_text(layout, texts[0]), channel_layout_text(*shared, texts[1])));
    }
    return query_finish(&query, err) && agreed;
}

bool sweeps_training_set(struct store *store, struct training_set *set, struct error *err)
{
    struct query query =
        query_first(store,
                    "SELECT count(*), count(DISTINCT place), count(DISTINCT iif(azimuth_deg IS NULL, NULL, place)),"
                    " (SELECT count(DISTINCT sweep) FROM clouds WHERE sweep NOT IN (SELECT id FROM training_sweeps)),"
                    " (SELECT group_concat(id, ', ') FROM training_sweeps),"
                    " (SELECT microphone FROM training_sweeps WHERE microphone IS NOT NULL ORDER BY id DESC) "
                    "FROM training_clouds AS clouds JOIN takes ON cloud = clouds.id",
                    NULL);
    *set = (struct training_set){0};
    set->takes = (size_t)query_integer(&query, 0);
    set->clouds = (size_t)query_integer(&query, 1);
    set->pivots = (size_t)query_integer(&query, 2);
    set->sweeps_left_out = (size_t)query_integer(&query, 3);
    snprintf(set->sweeps, sizeof set->sweeps, "%s", query_text(&query, 4));
    snprintf(set->microphone, sizeof set->microphone, "%s", query_text(&query, 5));
    return query_finish(&query, err) && find_shared_layout(store, &set->layout, err) &&
           ((set->takes <= LIMIT_TAKES && set->clouds <= LIMIT_CLOUDS) ||
            error_set(err, "%zu takes in %zu clouds are too many to train on; the limits are %d and %d", set->takes,
                      set->clouds, LIMIT_TAKES, LIMIT_CLOUDS));
}
