#include "core/suppress/detect/kinds.h"

#include "core/manifold/filter.h"
#include "core/manifold/kernel.h"
#include "core/manifold/nearest.h"
#include "core/vector.h"

#include <math.h>

static const size_t NEIGHBOURS = 6;
static const size_t SCALE_RANK = 3; /* the neighbour whose distance is a point's own scale */
static const float LEAST_GAP = 5;   /* of the exit time over the relaxation time */
static const float RELAXATIONS = 2; /* times that the walk lasts */
static const size_t MOST_STEPS = 32;
static const size_t AVERAGED_NEIGHBOURS = 8;
static const float AVERAGING_SCALE = 1; /* eq. 11; kinds lie 4 or more apart in squared diffusion distance */

static bool build_map(struct pool *pool, struct matrix patterns, struct diffusion_map *map, struct error *err)
{
    if (patterns.rows == 1) { /* the map has only its trivial pair */
        *map = (struct diffusion_map){.vectors = matrix_new(pool, 1, 0), .stationary = POOL_NEW(pool, float, 1)};
        return pool_ok(pool, err);
    }
    struct neighbours nearest;
    struct graph graph;
    float *local = POOL_NEW(pool, float, patterns.rows);
    if (!pool_ok(pool, err) || !nearest_among(pool, patterns, NEIGHBOURS, &nearest, err) ||
        !graph_from_neighbours(pool, &nearest, &graph, err))
        return false;
    scale_local(&nearest, SCALE_RANK, local);
    kernel_apply(&graph, (struct kernel){.local = local});
    return diffusion_map_build(pool, &graph, MAP_DIMENSIONS, map, err);
}

/* With n kinds, eigenvalue n - 1 gives the exit time and eigenvalue n the relaxation time (the NL paper, V-B). */
static void choose_count_and_steps(const struct diffusion_map *map, struct kinds *kinds)
{
    const size_t known = MIN(map->vectors.cols, MIN(MOST_KINDS, map->vectors.rows / 3));
    double widest_gap = LEAST_GAP;
    kinds->count = 1;
    for (size_t count = 2; count <= known; count++) {
        const double exit = smaller((float)diffusion_relaxation_time(map->values[count - 2]), 1000);
        const double gap = exit / larger((float)diffusion_relaxation_time(map->values[count - 1]), 1);
        if (gap > widest_gap) {
            widest_gap = gap;
            kinds->count = count;
        }
    }
    const double relaxation = map->vectors.cols ? diffusion_relaxation_time(map->values[kinds->count - 1]) : 0;
    kinds->steps = (size_t)fmin(fmax(ceil(RELAXATIONS * relaxation), 1), (double)MOST_STEPS);
}

static size_t nearest_centre(struct matrix points, size_t row, const size_t *centres, size_t count, float *squared)
{
    size_t nearest = 0;
    *squared = INFINITY;
    for (size_t c = 0; c < count; c++) {
        const float distance =
            vector_squared_distance(matrix_row(points, row), matrix_row(points, centres[c]), points.cols);
        if (distance < *squared) {
            *squared = distance;
            nearest = c;
        }
    }
    return nearest;
}

/* In the leading coordinates each kind has shrunk to nearly a point, so the farthest points stand for them all. */
static void assign(struct matrix points, struct kinds *kinds)
{
    size_t centres[MOST_KINDS] = {0}, numbers[MOST_KINDS] = {0}, numbered = 0;
    float squared;
    for (size_t count = 1; count < kinds->count; count++) {
        float farthest = 0;
        for (size_t row = 0; row < points.rows; row++) {
            nearest_centre(points, row, centres, count, &squared);
            if (squared > farthest) {
                farthest = squared;
                centres[count] = row;
            }
        }
    }
    for (size_t row = 0; row < points.rows; row++) {
        size_t *number = &numbers[nearest_centre(points, row, centres, kinds->count, &squared)];
        *number = *number ? *number : ++numbered;
        kinds->of_event[row] = *number - 1;
    }
    kinds->count = numbered;
}

bool kinds_find(struct pool *pool, struct matrix patterns, struct kinds *kinds, struct error *err)
{
    if (!build_map(pool, patterns, &kinds->map, err))
        return false;
    const struct diffusion_map *map = &kinds->map;
    kinds->of_event = POOL_NEW(pool, size_t, map->vectors.rows);
    kinds->coordinates = matrix_new(pool, map->vectors.rows, map->vectors.cols);
    if (!pool_ok(pool, err))
        return false;
    choose_count_and_steps(map, kinds);
    diffusion_coordinates(map->values, (double)kinds->steps, map->vectors, kinds->coordinates);
    assign(matrix_cols(kinds->coordinates, 0, kinds->count - 1), kinds);
    return true;
}

bool kinds_average(const struct kinds *kinds, struct matrix signal, struct error *err)
{
    struct pool pool = {0};
    struct graph graph;
    const bool ok = signal.rows < 2 || (filter_diffusion_graph(&pool, kinds->coordinates, AVERAGED_NEIGHBOURS,
                                                               AVERAGING_SCALE, &graph, err) &&
                                        filter_nonlocal(&graph, kinds->steps, signal, err));
    pool_release(&pool);
    return ok;
}

bool kinds_project(const struct kinds *kinds, struct matrix signal, struct error *err)
{
    struct pool pool = {0};
    const struct matrix coefficients = matrix_new(&pool, kinds->map.vectors.cols + 1, signal.cols);
    const bool ok = pool_ok(&pool, err);
    if (ok && signal.rows > 1) {
        filter_graph_learn(&kinds->map, signal, coefficients);
        filter_graph_apply(coefficients, kinds->map.vectors, signal);
    }
    pool_release(&pool);
    return ok;
}
