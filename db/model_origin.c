#include "db/model_origin.h"

#include "db/sql.h"
#include "db/sweeps.h"

#include <stdio.h>

bool model_origin_read(struct store *store, int64_t model_id, struct model_origin *origin, struct error *err)
{
    struct training_set now;
    if (!sweeps_training_set(store, &now, err))
        return false;
    struct query query = query_start(
        store,
        "SELECT strftime('%Y-%m-%d %H:%M', created), microphone, takes, (sweeps, takes, clouds, pivots) != (?, ?, ?, "
        "?) "
        " OR created < (SELECT max(takes.created) FROM training_clouds JOIN takes ON cloud = training_clouds.id) "
        "FROM models WHERE id = ?",
        SQL_VALUES(SQL_TEXT(now.sweeps), SQL_INTEGER(now.takes), SQL_INTEGER(now.clouds), SQL_INTEGER(now.pivots),
                   SQL_INTEGER(model_id)));
    *origin = (struct model_origin){0};
    if (query_next(&query)) {
        snprintf(origin->trained, sizeof origin->trained, "%s", query_text(&query, 0));
        snprintf(origin->microphone, sizeof origin->microphone, "%s", query_text(&query, 1));
        origin->takes = (size_t)query_integer(&query, 2);
        origin->outdated = query_integer(&query, 3);
    }
    return query_finish(&query, err);
}
