#include "core/embed/embedding.h"

#include "core/embed/space.h"
#include "core/manifold/extension.h"
#include "core/manifold/filter.h"
#include "core/manifold/kernel.h"
#include "core/vector.h"

#include <stdio.h>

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

bool denoise_by_walk(const struct embedding *embedding, size_t steps, struct matrix points, struct error *err)
{
    if (space_of_clouds(&embedding->space))
        return error_set(err, "under the Mahalanobis distance the walk is on clouds, not points; use another filter");
    return filter_nonlocal(&embedding->graph, steps, points, err);
}

bool denoise_by_diffusion_distance(const struct embedding *embedding, struct matrix psi, size_t steps,
                                   struct matrix points, struct error *err)
{
    struct pool pool = {0};
    struct graph graph;
    diffusion_coordinates(embedding->map.values, embedding->config.time, psi, psi);
    const bool ok = filter_diffusion_graph(&pool, psi, embedding->config.neighbours, 0, &graph, err) &&
                    filter_nonlocal(&graph, steps, points, err);
    pool_release(&pool);
    return ok;
}

bool denoise_by_eigenvectors(const struct embedding *embedding, struct matrix psi, struct matrix points,
                             struct error *err)
{
    struct pool pool = {0};
    const struct matrix dictionary = matrix_new(&pool, psi.cols + 1, points.cols);
    const bool ok = pool_ok(&pool, err);
    if (ok) {
        filter_graph_learn(&embedding->map, embedding->space.nodes, dictionary);
        filter_graph_apply(dictionary, psi, points);
    }
    pool_release(&pool);
    return ok;
}
