#include "core/embed/space.h"

#include "core/graph/nearest.h"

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

bool space_build(struct pool *pool, const struct point_set *set, enum metric_kind kind, size_t rank,
                 struct space *space, struct error *err)
{
    *space = (struct space){.set = *set, .nodes = set->points};
    if (!local_models_fit(pool, set, kind, rank, &space->models, err))
        return false;
    if (space_of_clouds(space))
        space->nodes = space->models.means;
    return !space->models.flats || project(pool, space->models.flats, set->points, set->cloud, &space->nodes, err);
}

static float to_cloud(const struct space *space, const float *point, size_t home, size_t cloud)
{
    const struct mahalanobis *metrics = space->models.metrics;
    return mahalanobis_between(&metrics[home], point, &metrics[cloud], metrics[cloud].mean);
}

static void between_clouds(const void *context, size_t from, float *squared_distance)
{
    const struct space *space = context;
    for (size_t to = 0; to < space->nodes.rows; to++)
        squared_distance[to] = to_cloud(space, matrix_row(space->nodes, from), from, to);
}

bool space_neighbours(struct pool *pool, const struct space *space, size_t count, struct neighbours *found,
                      struct error *err)
{
    if (space_of_clouds(space))
        return neighbours_by_metric(pool, space->nodes.rows, between_clouds, space, count, found, err);
    return nearest_among(pool, space->nodes, count, found, err);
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
    struct neighbours around;
    if (!space_neighbours(pool, space, CANDIDATES_PER_NEIGHBOUR * count, &around, err) ||
        !neighbours_start(pool, points.rows, MIN(count, space->nodes.rows), found, err))
        return false;
    for (size_t row = 0; row < points.rows; row++)
        for (size_t i = 0; i <= around.count; i++) {
            const uint32_t cloud = i ? neighbours_row(&around, home[row])[i - 1].index : home[row];
            neighbours_offer(found, row,
                             (struct neighbour){cloud, to_cloud(space, matrix_row(points, row), home[row], cloud)});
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
