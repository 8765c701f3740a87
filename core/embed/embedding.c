#include "core/embed/embedding.h"

#include "core/manifold/extension.h"
#include "core/manifold/kernel.h"
#include "core/vector.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

/* Whether the nodes are the clouds, and not the points. */
static inline bool space_of_clouds(const struct space *space)
{
    return space->models.metrics != NULL;
}

enum { MOST_RANK = 32 };               /* that is chosen unasked */
static const double CLEAR_DROP = 8;    /* in variance, from one principal direction to the next */
static const double NEGLIGIBLE = 1e-6; /* of the largest variance; drops below it do not count */

enum { CANDIDATES_PER_NEIGHBOUR = 4 }; /* a point's nearest clouds are sought among those near its own */

/* A copy of the points, cloud by cloud. */
static struct matrix *sort_into_clouds(struct pool *pool, const struct point_set *set, struct error *err)
{
    struct matrix *clouds = POOL_NEW(pool, struct matrix, set->cloud_count);
    const struct matrix sorted = matrix_new(pool, set->points.rows, set->points.cols);
    if (!pool_ok(pool, err))
        return NULL;
    for (size_t row = 0; row < sorted.rows; row++)
        clouds[set->cloud[row]].rows++;
    for (size_t i = 0, first = 0; i < set->cloud_count; i++) {
        const size_t size = clouds[i].rows;
        clouds[i] = matrix_rows(sorted, first, 0);
        first += size;
    }
    for (size_t row = 0; row < sorted.rows; row++) {
        struct matrix *cloud = &clouds[set->cloud[row]];
        memcpy(matrix_row(*cloud, cloud->rows++), matrix_row(set->points, row), sorted.cols * sizeof(float));
    }
    return clouds;
}

/* Adds the cloud's vote: the rank after which its variances drop most, or its full rank if they never drop clearly. */
static bool vote_for_rank(struct matrix points, size_t *votes, struct error *err)
{
    struct pool pool = {0};
    struct cloud cloud;
    const bool ok = cloud_fit(&pool, points, MOST_RANK, &cloud, err);
    const size_t found = ok ? cloud.directions.rows : 0, possible = MIN(MOST_RANK, MIN(points.rows - 1, points.cols));
    size_t rank = found;
    double largest = CLEAR_DROP;
    for (size_t j = 1; j <= found && j < possible; j++) {
        const double next = fmax(j < found ? cloud.variances[j] : 0, NEGLIGIBLE * cloud.variances[0]);
        if (cloud.variances[j - 1] / next > largest) {
            largest = cloud.variances[j - 1] / next;
            rank = j;
        }
    }
    votes[rank]++;
    pool_release(&pool);
    return ok;
}

static bool choose_rank(const struct matrix *clouds, size_t count, size_t *rank, struct error *err)
{
    size_t votes[MOST_RANK + 1] = {0};
    for (size_t i = 0; i < count; i++)
        if (!vote_for_rank(clouds[i], votes, err))
            return false;
    *rank = 1;
    for (size_t j = 2; j <= MOST_RANK; j++)
        if (votes[j] > votes[*rank])
            *rank = j;
    return true;
}

/* Each coordinate's variance within the clouds. One that only varies between them gets a sliver of that variance. */
static void pooled_variances(const struct point_set *set, const struct matrix *clouds, float *floor)
{
    for (size_t k = 0; k < set->points.cols; k++) {
        double within = 0, between = 0;
        for (size_t i = 0; i < set->cloud_count; i++) {
            double sum = 0, squares = 0;
            for (size_t row = 0; row < clouds[i].rows; row++) {
                const double offset = (double)matrix_row(clouds[i], row)[k] - clouds[i].data[k];
                sum += offset;
                squares += offset * offset;
            }
            within += squares - sum * sum / (double)clouds[i].rows;
            between += pow(clouds[i].data[k] - clouds[0].data[k], 2) / (double)set->cloud_count;
        }
        floor[k] = (float)fmax(within / (double)(set->points.rows - set->cloud_count), fmax(1e-8 * between, 1e-30));
    }
}

static bool fit_regularised(struct pool *pool, const struct point_set *set, const struct matrix *clouds,
                            struct mahalanobis *metrics, struct error *err)
{
    float *floor = POOL_NEW(pool, float, set->points.cols);
    if (!pool_ok(pool, err))
        return false;
    pooled_variances(set, clouds, floor);
    for (size_t i = 0; i < set->cloud_count; i++) {
        /* The floor counts for as many points as there are dimensions. */
        const double shrinkage = (double)clouds[i].cols / (double)(clouds[i].cols + clouds[i].rows - 1);
        if (!mahalanobis_regularised(pool, clouds[i], floor, shrinkage, &metrics[i], err))
            return false;
    }
    return true;
}

static bool fit_within_rank(struct pool *pool, const struct point_set *set, const struct matrix *clouds,
                            struct local_models *models, struct error *err)
{
    if (models->rank == 0 && !choose_rank(clouds, set->cloud_count, &models->rank, err))
        return false;
    models->rank = MIN(models->rank, set->points.cols);
    for (size_t row = 0; models->metrics && row < set->points.rows; row++)
        if (clouds[set->cloud[row]].rows <= models->rank)
            return error_set(err,
                             "a pseudo-inverse of rank %zu needs %zu points in each cloud, and that of point %zu "
                             "has %zu",
                             models->rank, models->rank + 1, row + 1, clouds[set->cloud[row]].rows);
    for (size_t i = 0; i < set->cloud_count; i++)
        if (models->metrics ? !mahalanobis_pseudo_inverse(pool, clouds[i], models->rank, &models->metrics[i], err)
                            : !cloud_fit(pool, clouds[i], models->rank, &models->flats[i], err))
            return false;
    return true;
}

/* With a rank of 0, it is read from the largest drop in the clouds' principal variances. */
static bool local_models_fit(struct pool *pool, const struct point_set *set, enum metric_kind kind, size_t rank,
                             struct local_models *models, struct error *err)
{
    *models = (struct local_models){0};
    if (kind == METRIC_EUCLIDEAN)
        return true;
    if (set->cloud_count == 0)
        return error_set(err, "this metric needs a column that names each point's cloud");
    if (set->cloud_count == set->points.rows)
        return error_set(err, "every point is alone in its cloud, so that no cloud has a covariance");
    if (kind == METRIC_LOCAL_PCA) {
        models->flats = POOL_NEW(pool, struct cloud, set->cloud_count);
    } else {
        models->metrics = POOL_NEW(pool, struct mahalanobis, set->cloud_count);
        models->means = matrix_new(pool, set->cloud_count, set->points.cols);
    }
    models->rank = kind == METRIC_MAHALANOBIS ? 0 : rank;
    struct pool scratch = {0};
    const struct matrix *clouds = pool_ok(pool, err) ? sort_into_clouds(&scratch, set, err) : NULL;
    const bool ok = clouds && (kind == METRIC_MAHALANOBIS ? fit_regularised(pool, set, clouds, models->metrics, err)
                                                          : fit_within_rank(pool, set, clouds, models, err));
    pool_release(&scratch);
    for (size_t i = 0; ok && i < models->means.rows; i++)
        memcpy(matrix_row(models->means, i), models->metrics[i].mean, set->points.cols * sizeof(float));
    return ok;
}

static bool are_equal(const struct point_set *set, size_t a, size_t b)
{
    return set->cloud[a] == set->cloud[b] &&
           memcmp(matrix_row(set->points, a), matrix_row(set->points, b), set->points.cols * sizeof(float)) == 0;
}

bool point_set_merge_equal(struct pool *pool, struct point_set *set, struct error *err)
{
    const size_t rows = set->points.rows, slots = 2 * rows, row_bytes = set->points.cols * sizeof(float);
    struct pool scratch = {0};
    uint32_t *seen = POOL_NEW(&scratch, uint32_t, slots); /* a hash table of points, counted from 1 */
    set->point_of_row = POOL_NEW(pool, uint32_t, rows);
    const bool ok = pool_ok(&scratch, err) && pool_ok(pool, err);
    uint32_t kept = 0;
    for (size_t row = 0; ok && row < rows; row++) {
        size_t slot = XXH3_64bits_withSeed(matrix_row(set->points, row), row_bytes, set->cloud[row]) % slots;
        while (seen[slot] && !are_equal(set, seen[slot] - 1, row))
            slot = (slot + 1) % slots;
        if (!seen[slot]) {
            memmove(matrix_row(set->points, kept), matrix_row(set->points, row), row_bytes);
            set->cloud[kept] = set->cloud[row];
            seen[slot] = ++kept;
        }
        set->point_of_row[row] = seen[slot] - 1;
    }
    set->points.rows = kept;
    set->merged = rows - kept;
    pool_release(&scratch);
    return ok;
}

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
             to-- > 0;) { /* a table's next clouds are often its nearest, which lowers the bounds early */
            const float *here = matrix_row(means, from), *there = matrix_row(means, to);
            const float first_half = mahalanobis_squared(&metrics[from], here, there) / 2;
            if (first_half >= MAX(neighbours_bound(around, from), neighbours_bound(around, to)))
                continue;
            const float squared = first_half + mahalanobis_squared(&metrics[to], here, there) / 2;
            neighbours_offer(around, from, (struct neighbour){to, squared});
            neighbours_offer(around, to, (struct neighbour){from, squared});
        }
    neighbours_sort(around);
    return true;
}

/* most_neighbours is the largest count that space_neighbours will be asked for. */
static bool space_build(struct pool *pool, const struct point_set *set, enum metric_kind kind, size_t rank,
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

/* Each node's nearest other nodes. */
static bool space_neighbours(struct pool *pool, const struct space *space, size_t count, struct neighbours *found,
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

/* Each point's nearest nodes. A point takes the local model of the nearest of the set's own points. */
static bool space_nearest_nodes(struct pool *pool, const struct space *space, struct matrix points, size_t count,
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

enum { GAP_CANDIDATES = 10, USUAL_NEIGHBOURS = 32 };

/* The log-sum curve is steepest at the near end of the scales that serve. Three times that averages over most of the
 * neighbours, which on randomly sampled curves cuts the error several times. */
static const double PAST_STEEPEST = 3;

/* The whole Gaussian kernel has no negative eigenvalue. Those of the graph come from cutting it down to neighbours, and
 * their eigenvectors say nothing about the points. Just above zero they are rounding. */
static const double LEAST_EIGENVALUE = 1e-6;

static const float STRAY = 9; /* scales from the nearest node, where a point's weight is 1e-4 */

/* One scale for all keeps the meaning of alpha. But an outlier that it left hanging by a thread would take a coordinate
 * for itself, so each point's kernel is widened, if need be, to reach a quarter of its neighbours. */
static float widening_at(const struct embedding *embedding, const struct neighbour *nearest)
{
    const size_t rank = MAX(embedding->config.neighbours / 4, 1);
    return embedding->widens ? (float)fmin(fmax(nearest[rank - 1].squared_distance / embedding->config.scale, 1), 1e30)
                             : 1;
}

/* 1 for a point that is merely in a sparse part. Past 1000, a node's coordinates would drown in rounding. */
static float lightness(float widening)
{
    return smaller(larger(sqrtf(widening) / 3, 1), 1000);
}

/* An outlier reaches points that are far from each other. Made light, it follows them without joining them. */
static void lighten_outliers(struct embedding *embedding)
{
    struct graph *graph = &embedding->graph;
    for (size_t node = 0; node < graph->nodes; node++) {
        const float own = lightness(embedding->widening[node]);
        embedding->divisors[node] *= own;
        for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            graph->weight[edge] /= own * lightness(embedding->widening[graph->to[edge]]);
    }
}

static void apply_kernel(struct embedding *embedding, const struct neighbours *nearest)
{
    struct graph *graph = &embedding->graph;
    if (embedding->widens) {
        struct scale_curve curve;
        scale_choose(graph, NULL, &curve);
        embedding->config.scale = PAST_STEEPEST * curve.scale;
    }
    for (size_t node = 0; node < graph->nodes; node++)
        embedding->widening[node] = widening_at(embedding, neighbours_row(nearest, node));
    for (size_t node = 0; node < graph->nodes; node++)
        for (size_t edge = graph->first[node]; edge < graph->first[node + 1]; edge++)
            graph->squared_distance[edge] /= larger(embedding->widening[node], embedding->widening[graph->to[edge]]);
    kernel_apply(graph, (struct kernel){embedding->config.scale, NULL, embedding->config.alpha, embedding->divisors});
    lighten_outliers(embedding);
}

static bool join_neighbours(struct pool *pool, struct embedding *embedding, size_t count, struct error *err)
{
    struct pool scratch = {0};
    struct neighbours nearest;
    embedding->config.neighbours = MIN(count, embedding->space.nodes.rows - 1);
    const bool ok = space_neighbours(&scratch, &embedding->space, count, &nearest, err) &&
                    graph_from_neighbours(pool, &nearest, &embedding->graph, err);
    if (ok)
        apply_kernel(embedding, &nearest);
    pool_release(&scratch);
    return ok && graph_components(pool, &embedding->graph, &embedding->parts, err);
}

bool embedding_build_graph(struct pool *pool, const struct point_set *set, const struct embedding_config *config,
                           struct embedding *embedding, struct error *err)
{
    *embedding = (struct embedding){.config = *config, .widens = isnan(config->scale)};
    struct space *space = &embedding->space;
    if (!space_build(pool, set, config->metric, config->rank,
                     config->neighbours ? config->neighbours : USUAL_NEIGHBOURS, space, err))
        return false;
    const size_t nodes = space->nodes.rows;
    if (nodes == 1 && set->merged)
        return error_set(err, "all the points are the same");
    if (nodes < 3)
        return error_set(err, "a map needs at least 3 %s, not %zu",
                         space_of_clouds(space) ? "clouds"
                         : set->merged          ? "different points"
                                                : "points",
                         nodes);
    embedding->config.rank = space->models.rank;
    embedding->widening = POOL_NEW(pool, float, nodes);
    embedding->divisors = POOL_NEW(pool, float, nodes);
    if (config->neighbours)
        return join_neighbours(pool, embedding, config->neighbours, err);
    /* In a small set the usual number would reach across the whole shape. It gets fewer, if they hold it together. */
    for (size_t count = MAX(nodes / 8, 3);; count *= 2) {
        if (!join_neighbours(pool, embedding, MIN(count, USUAL_NEIGHBOURS), err))
            return false;
        if (embedding->parts.count == 1 || count >= USUAL_NEIGHBOURS)
            return true;
    }
}

static bool explain_parts(const struct embedding *embedding, struct error *err)
{
    enum { LISTED = 4 };
    const struct components *parts = &embedding->parts;
    const struct point_set *set = &embedding->space.set;
    size_t size[LISTED] = {0}, first[LISTED] = {0}, length = 0;
    for (size_t row = 0; row < point_set_rows(set); row++) {
        const size_t point = point_set_point_of(set, row);
        const uint32_t part = parts->of_node[space_of_clouds(&embedding->space) ? set->cloud[point] : point];
        if (part < LISTED && size[part]++ == 0)
            first[part] = row + 1;
    }
    char list[LISTED * 80] = "";
    for (size_t part = 0; part < MIN(parts->count, LISTED); part++)
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%zu starting with point %zu",
                                   part ? ", " : "", size[part], first[part]);
    return error_set(err,
                     "the points fall into %zu groups with no edge between them (%s%s), so that one map cannot place "
                     "them; embed each group alone, or join them with more than %zu neighbours and a larger scale",
                     parts->count, list, parts->count > LISTED ? ", and more" : "", embedding->config.neighbours);
}

static bool check_graph(const struct embedding *embedding, struct error *err)
{
    const struct graph *graph = &embedding->graph;
    if (vector_sum(graph->squared_distance, graph->first[graph->nodes]) == 0 && embedding->parts.count == 1)
        return error_set(err, "all the points are the same");
    return embedding->parts.count == 1 || explain_parts(embedding, err);
}

bool embedding_build_map(struct pool *pool, struct embedding *embedding, struct error *err)
{
    struct embedding_config *config = &embedding->config;
    struct diffusion_map *map = &embedding->map;
    if (!check_graph(embedding, err) ||
        !diffusion_map_build(pool, &embedding->graph, MAX(config->dimensions, GAP_CANDIDATES), map, err))
        return false;
    embedding->gap = diffusion_dimensions(map->values, MIN(map->vectors.cols, GAP_CANDIDATES));
    config->dimensions = config->dimensions ? MIN(config->dimensions, map->vectors.cols) : embedding->gap;
    for (; config->dimensions > 1 && map->values[config->dimensions - 1] < LEAST_EIGENVALUE; config->dimensions--)
        embedding->void_dimensions++;
    if (isnan(config->time)) /* the first coordinate past the gap fades to 1/e, and the later ones further */
        config->time = fmax(round(diffusion_relaxation_time(map->values[embedding->gap])), 1);
    return true;
}

/* Returns whether the point is a stray. */
static bool extend_point(const struct embedding *embedding, const struct neighbour *nearest, size_t count,
                         uint32_t *index, float *log_affinity, float *psi)
{
    const struct matrix vectors = matrix_cols(embedding->map.vectors, 0, embedding->config.dimensions);
    if (nearest->squared_distance == 0) { /* a node, whose edges also come from others' lists */
        memcpy(psi, matrix_row(vectors, nearest->index), vectors.cols * sizeof *psi);
        return false;
    }
    const float own = widening_at(embedding, nearest);
    for (size_t i = 0; i < count; i++) {
        const uint32_t node = index[i] = nearest[i].index;
        const double scale = embedding->config.scale * larger(own, embedding->widening[node]);
        log_affinity[i] = (float)(-fmin(nearest[i].squared_distance / scale, 1e30) - logf(embedding->divisors[node]));
    }
    extension_extend(vectors, embedding->map.values, (struct class_set){.count = count, .index = index}, log_affinity,
                     psi);
    return nearest->squared_distance > STRAY * embedding->config.scale * embedding->widening[nearest->index];
}

bool embedding_extend(struct pool *pool, const struct embedding *embedding, struct matrix points, struct matrix *psi,
                      size_t *strays, struct error *err)
{
    *strays = 0;
    if (points.data == embedding->space.set.points.data && !space_of_clouds(&embedding->space)) {
        *psi = matrix_cols(embedding->map.vectors, 0, embedding->config.dimensions);
        return true;
    }
    const size_t count = embedding->config.neighbours + 1; /* a node counts itself too */
    struct pool scratch = {0};
    uint32_t *index = POOL_NEW(&scratch, uint32_t, count);
    float *log_affinity = POOL_NEW(&scratch, float, count);
    struct neighbours nearest;
    *psi = matrix_new(pool, points.rows, embedding->config.dimensions);
    const bool ok =
        pool_ok(pool, err) && space_nearest_nodes(&scratch, &embedding->space, points, count, &nearest, err);
    for (size_t row = 0; ok && row < points.rows; row++)
        *strays +=
            extend_point(embedding, neighbours_row(&nearest, row), count, index, log_affinity, matrix_row(*psi, row));
    pool_release(&scratch);
    return ok;
}
