#include "core/embed/space.h"

#include "core/manifold/nearest.h"

#include <string.h>

enum { CANDIDATES_PER_NEIGHBOUR = 4 }; /* a point's nearest clouds are sought among those near its own */

static bool project(struct pool *pool, const struct cloud *flats, struct matrix points, const uint32_t *cloud,
                    struct matrix *projected, struct error *err)
{
    *projected = matrix_new(pool, points.rows, points.cols);
    if (!pool_ok(pool, err))
        return false;
    for (size_t row = 0; row < points.rows; row++)
        cloud_project(&flats[cloud[row]], matrix_row(points, row), matrix_row(*projected, row));
    return true;
}

/* Eq. 4 is the mean of two terms, and for most pairs the first alone is too large. */
static bool search_clouds(struct pool *pool, struct space *space, size_t count, struct error *err)
{
    const struct mahalanobis *metrics = space->models.metrics;
    const struct matrix means = space->nodes;
    struct neighbours *around = &space->around;
    if (!neighbours_start(pool, means.rows, MIN(count, means.rows - 1), around, err))
        return false;
    for (uint32_t from = 0; from < means.rows; from++)
        for (uint32_t to = from;
             to-- > 0;) { /* a table's next clouds are often its nearest, which lowers the bar early */
            const float *here = matrix_row(means, from), *there = matrix_row(means, to);
            const float first_half = mahalanobis_squared(&metrics[from], here, there) / 2;
            if (first_half >= MAX(neighbours_bar(around, from), neighbours_bar(around, to)))
                continue;
            const float squared = first_half + mahalanobis_squared(&metrics[to], here, there) / 2;
            neighbours_offer(around, from, (struct neighbour){to, squared});
            neighbours_offer(around, to, (struct neighbour){from, squared});
        }
    neighbours_sort(around);
    return true;
}

bool space_build(struct pool *pool, const struct point_set *set, enum metric_kind kind, size_t rank,
                 size_t most_neighbours, struct space *space, struct error *err)
{
    *space = (struct space){.set = *set, .nodes = set->points};
    if (!local_models_fit(pool, set, kind, rank, &space->models, err))
        return false;
    if (!space_of_clouds(space))
        return !space->models.flats || project(pool, space->models.flats, set->points, set->cloud, &space->nodes, err);
    space->nodes = space->models.means;
    return search_clouds(pool, space, CANDIDATES_PER_NEIGHBOUR * most_neighbours, err);
}

bool space_neighbours(struct pool *pool, const struct space *space, size_t count, struct neighbours *found,
                      struct error *err)
{
    if (!space_of_clouds(space))
        return nearest_among(pool, space->nodes, count, found, err);
    if (!neighbours_start(pool, space->nodes.rows, MIN(count, space->around.count), found, err))
        return false;
    for (size_t row = 0; row < found->rows; row++)
        memcpy(neighbours_row(found, row), neighbours_row(&space->around, row), found->count * sizeof *found->lists);
    return true;
}

static const uint32_t *home_clouds(struct pool *pool, const struct point_set *set, struct matrix points,
                                   struct error *err)
{
    if (points.data == set->points.data)
        return set->cloud;
    uint32_t *home = POOL_NEW(pool, uint32_t, points.rows);
    struct neighbours nearest;
    if (!nearest_to(pool, points, set->points, 1, &nearest, err))
        return NULL;
    for (size_t row = 0; row < points.rows; row++)
        home[row] = set->cloud[nearest.lists[row].index];
    return home;
}

static bool nearest_clouds(struct pool *pool, const struct space *space, struct matrix points, const uint32_t *home,
                           size_t count, struct neighbours *found, struct error *err)
{
    const struct mahalanobis *metrics = space->models.metrics;
    if (!neighbours_start(pool, points.rows, MIN(count, space->nodes.rows), found, err))
        return false;
    for (size_t row = 0; row < points.rows; row++)
        for (size_t i = 0; i <= space->around.count; i++) {
            const uint32_t cloud = i ? neighbours_row(&space->around, home[row])[i - 1].index : home[row];
            const float squared =
                mahalanobis_between(&metrics[home[row]], matrix_row(points, row), &metrics[cloud], metrics[cloud].mean);
            neighbours_offer(found, row, (struct neighbour){cloud, squared});
        }
    neighbours_sort(found);
    return true;
}

bool space_nearest_nodes(struct pool *pool, const struct space *space, struct matrix points, size_t count,
                         struct neighbours *found, struct error *err)
{
    if (!space->models.flats && !space_of_clouds(space))
        return nearest_to(pool, points, space->nodes, count, found, err);
    const uint32_t *home = home_clouds(pool, &space->set, points, err);
    if (!home)
        return false;
    if (space_of_clouds(space))
        return nearest_clouds(pool, space, points, home, count, found, err);
    struct matrix projected;
    return project(pool, space->models.flats, points, home, &projected, err) &&
           nearest_to(pool, projected, space->nodes, count, found, err);
}
