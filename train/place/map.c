#include "train/place/map.h"

#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "core/quantile.h"

#include <stdlib.h>
#include <string.h>

enum { NEIGHBOURS_EACH_WAY = 4, WIDEST_TANGLE = 8 };

/* Of the usual length of a link. A longer one counts as this, so that the walk crosses it; and none counts as less than
 * the inverse, since without echoes the lengths are only roughly in proportion. */
static const double LONGEST_LINK = 2;

/* The sites in the order that sound gives them. */
struct site_order {
    size_t count;
    size_t *sites;
    struct heard_link {
        size_t to; /* NO_SITE if the chain ends */
        double length_m;
    } * next; /* of each site, in its chain */
};

static int rising(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* The sites of a run take the places in the row that they hold between them, in the run's order. */
static void follow_run(const struct site_order *row, const size_t *run, size_t count, size_t *places)
{
    memcpy(places, run, count * sizeof *run);
    qsort(places, count, sizeof *places, rising);
    for (size_t i = 0; i < count; i++)
        row->sites[places[i]] = run[run[0] < run[count - 1] ? i : count - 1 - i];
}

/* Splits the chain into runs where it leaps across the labels' order, which it does to a mirror image or at the seam of
 * a circle. scratch has room for two numbers per site. */
static void follow_chain(const struct site_order *row, const struct chain *chain, const size_t *site_of, bool *seen,
                         size_t *scratch)
{
    const size_t tangle = MIN(MAX(row->count / 12, 1), WIDEST_TANGLE);
    size_t *run = scratch + row->count, count = 0, first = NO_SITE, last = NO_SITE;
    double first_m = 0, last_m = 0;
    for (const struct link *link = chain->links; link < chain->links + chain->count; link++) {
        const size_t site = site_of[link->cloud];
        if (site == NO_SITE || seen[site])
            continue;
        if (last == NO_SITE) {
            first = site;
            first_m = link->along_m;
        } else {
            row->next[last] = (struct heard_link){site, link->along_m - last_m};
            if (MAX(site, last) - MIN(site, last) > tangle) {
                follow_run(row, run, count, scratch);
                count = 0;
            }
        }
        seen[site] = true;
        run[count++] = last = site;
        last_m = link->along_m;
    }
    follow_run(row, run, count, scratch);
    if (chain->round_m > 0 && first != last)
        row->next[last] = (struct heard_link){first, first_m + chain->round_m - last_m};
}

/* NaN unless sound links the site at this place of the row to the next. */
static double heard_length_m(const struct site_order *row, size_t place)
{
    const size_t one = row->sites[place], other = row->sites[(place + 1) % row->count];
    return row->next[one].to == other   ? row->next[one].length_m
           : row->next[other].to == one ? row->next[other].length_m
                                        : NAN;
}

/* In usual lengths, from each place of the row to the next. Returns how many came from the labels. */
static size_t measure_links(const struct site_order *row, const struct sites *sites, double *lengths)
{
    size_t heard = 0;
    for (size_t place = 0; place < row->count; place++)
        heard += !isnan(lengths[heard] = heard_length_m(row, place));
    const double usual_m = fmax(quantile(lengths, heard, 0.5), 1e-9);
    size_t labelled = 0;
    for (size_t place = 0; place + !sites->closed < row->count; place++) {
        const double length_m = heard_length_m(row, place);
        const double length =
            isnan(length_m) ? sites_gap_deg(sites, (long)place) / sites->step_deg : length_m / usual_m;
        lengths[place] = fmin(fmax(length, 1 / LONGEST_LINK), LONGEST_LINK);
        labelled += isnan(length_m);
    }
    return labelled;
}

static bool embed(struct pool *pool, const struct graph *graph, const struct sites *sites, bool node_per_cloud,
                  struct map *map, struct error *err)
{
    struct diffusion_map diffusion;
    map->coordinates = matrix_new(pool, sites->count, MAP_COORDINATES);
    if (!diffusion_map_build(pool, graph, MAP_COORDINATES, &diffusion, err))
        return false;
    const size_t dimensions = diffusion.vectors.cols;
    memcpy(map->eigenvalues, diffusion.values, dimensions * sizeof *diffusion.values);
    for (size_t i = 0; i < sites->count; i++)
        diffusion_coordinates(diffusion.values, 1,
                              matrix_rows(diffusion.vectors, node_per_cloud ? sites->sites[i].cloud : i, 1),
                              matrix_view(matrix_row(map->coordinates, i), 1, dimensions));
    return true;
}

bool map_from_chains(struct pool *pool, const struct chains *chains, const size_t *site_of, const struct sites *sites,
                     struct map *map, struct error *err)
{
    const size_t count = sites->count;
    const struct site_order row = {count, POOL_NEW(pool, size_t, count), POOL_NEW(pool, struct heard_link, count)};
    size_t *scratch = POOL_NEW(pool, size_t, 2 * count), edge_count = 0;
    bool *seen = POOL_NEW(pool, bool, count);
    double *lengths = POOL_NEW(pool, double, count + 1);
    float *divisors = POOL_NEW(pool, float, count);
    struct edge *edges = POOL_NEW(pool, struct edge, count * NEIGHBOURS_EACH_WAY);
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        row.sites[i] = i;
        row.next[i].to = NO_SITE;
    }
    for (size_t c = 0; c < chains->count; c++)
        follow_chain(&row, &chains->chains[c], site_of, seen, scratch);
    *map = (struct map){.labelled_links = measure_links(&row, sites, lengths)};
    for (size_t from = 0; from < count; from++) {
        const size_t end = sites->closed ? from + (count + 1) / 2 : count;
        double length = 0;
        for (size_t to = from + 1; to < end && to - from <= NEIGHBOURS_EACH_WAY; to++) {
            length += lengths[(to - 1) % count];
            edges[edge_count++] =
                (struct edge){(uint32_t)row.sites[from], (uint32_t)row.sites[to % count], (float)(length * length)};
        }
    }
    struct graph graph;
    if (!graph_from_edges(pool, count, edges, edge_count, &graph, err))
        return false;
    scale_choose(&graph, NULL, &map->scale_curve);
    map->scale_curve.scale = fmax(map->scale_curve.scale, LONGEST_LINK * LONGEST_LINK / 2);
    kernel_apply(&graph, (struct kernel){map->scale_curve.scale, .alpha = 1, .divisors = divisors});
    return embed(pool, &graph, sites, false, map, err);
}

bool map_from_graph(struct pool *pool, const struct graph *graph, const struct sites *sites, struct map *map,
                    struct error *err)
{
    *map = (struct map){0};
    scale_choose(graph, NULL, &map->scale_curve);
    return embed(pool, graph, sites, true, map, err);
}
