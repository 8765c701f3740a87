#include "train/place/map.h"

#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "core/quantile.h"

#include <assert.h>

enum { NEIGHBOURS_EACH_WAY = 4 };

/* Of the usual distance between neighbours. A wider gap is bridged as if it were this, so that a coarse or broken sweep
 * still gives one map; and no gap is less than its inverse, so that the map can be read backwards. */
static const double WIDEST_GAP = 2;

/* In steps: how far into a hole, or past an arc's end, a direction still counts as calibrated. */
static const double OVERREACH = 0.3;

/* Clouds are joined to their neighbours in angle, at their intrinsic distances, or as far as their labels say where
 * they do not sound like neighbours. */
static bool join_neighbours(struct pool *pool, const struct sites *sites, struct graph *graph, struct error *err)
{
    struct edge *edges = POOL_NEW(pool, struct edge, sites->count * NEIGHBOURS_EACH_WAY);
    double *lengths_m = POOL_NEW(pool, double, sites->count);
    if (!pool_ok(pool, err))
        return false;
    size_t measured = 0, count = 0;
    for (size_t i = 0; i < sites->count; i++)
        measured += !isnan(lengths_m[measured] = sites->sites[i].next_m);
    const double usual_m = quantile(lengths_m, measured, 0.5);
    for (size_t from = 0; from < sites->count; from++) {
        const size_t end = sites->closed ? from + (sites->count + 1) / 2 : sites->count;
        double steps = 0;
        for (size_t to = from + 1; to < end && to - from <= NEIGHBOURS_EACH_WAY; to++) {
            const struct site site = sites_at(sites, (long)to - 1);
            const double gap = isnan(site.next_m)
                                   ? (sites_at(sites, (long)to).azimuth_deg - site.azimuth_deg) / sites->step_deg
                                   : site.next_m / usual_m;
            steps += fmin(fmax(gap, 1 / WIDEST_GAP), WIDEST_GAP);
            edges[count++] = (struct edge){(uint32_t)from, (uint32_t)(to % sites->count), (float)(steps * steps)};
        }
    }
    return graph_from_edges(pool, sites->count, edges, count, graph, err);
}

/* A class lies on the line between two clouds' coordinates, or past an arc's end on the last such line. */
static void place_class(const struct sites *sites, const struct calibration *calibration, size_t index,
                        struct ripple_model *model)
{
    const double azimuth_deg = model->header->first_deg + (double)index * model->header->spacing_deg;
    const long before = sites_before(sites, azimuth_deg), count = (long)sites->count;
    assert(count >= 3);
    const long from = sites->closed ? before : MIN(MAX(before, 0), count - 2), to = from + 1;
    const struct site start = sites_at(sites, from), end = sites_at(sites, to);
    const double share = (azimuth_deg - start.azimuth_deg) / (end.azimuth_deg - start.azimuth_deg);
    for (size_t j = 0; j < MAP_COORDINATES; j++)
        matrix_row(model->class_coordinates, index)[j] =
            (float)((1 - share) * calibration->clouds[(from + count) % count].coordinates[j] +
                    share * calibration->clouds[to % count].coordinates[j]);

    const double nearest_deg =
        fmin(azimuth_deg - sites_at(sites, before).azimuth_deg, sites_at(sites, before + 1).azimuth_deg - azimuth_deg);
    const bool outside = !sites->closed && (before < 0 || before == count - 1);
    const bool in_hole = outside || sites_hole_after(sites, (size_t)MAX(before, 0));
    const double inner_share = fmin(fmax(share, 0), 1);
    const double sigma_deg = sqrt((1 - inner_share) * pow(start.sigma_deg, 2) + inner_share * pow(end.sigma_deg, 2));
    /* A source further out is drawn in towards the edge, so there the sigma grows. */
    const double past_edge_deg = in_hole ? nearest_deg : 0;
    model->class_sigmas_deg[index] =
        past_edge_deg > OVERREACH * sites->step_deg ? -1 : (float)hypot(sigma_deg, 2 * past_edge_deg);
}

bool chart_draw(struct pool *pool, const struct sites *sites, struct calibration *calibration,
                struct ripple_model *model, struct error *err)
{
    struct graph graph;
    struct diffusion_map map;
    float *divisors = POOL_NEW(pool, float, sites->count);
    if (!join_neighbours(pool, sites, &graph, err))
        return false;
    struct scale_curve *curve = &calibration->header->scale_curve;
    scale_choose(&graph, NULL, curve);
    curve->scale = fmax(curve->scale, WIDEST_GAP * WIDEST_GAP / 2); /* so that the walk crosses every gap */
    kernel_gaussian(&graph, curve->scale, NULL);
    kernel_normalise_density(&graph, 1, divisors);
    if (!diffusion_map_build(pool, &graph, MAP_COORDINATES, &map, err))
        return false;
    for (size_t j = 0; j < map.vectors.cols; j++)
        calibration->header->eigenvalues[j] = map.values[j];
    for (size_t i = 0; i < sites->count; i++)
        diffusion_coordinates(map.values, 1, matrix_rows(map.vectors, i, 1),
                              matrix_view(calibration->clouds[i].coordinates, 1, map.vectors.cols));
    for (size_t i = 0; i < model->header->sizes.classes; i++)
        place_class(sites, calibration, i, model);
    return true;
}
