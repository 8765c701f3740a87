#include "train/place/order.h"

#include "core/dense.h"
#include "core/manifold/diffusion.h"
#include "core/quantile.h"
#include "train/place/constants.h"

#include <stdlib.h>
#include <string.h>

enum {
    NEIGHBOURS = 6,
    LONGEST_BRANCH = 4,   /* hops: noise in the distances leaves side shoots this long */
    FARTHEST_PARTNER = 4, /* places along a chain between two clouds whose distance is used to space it */
    LONGEST_TANGLE = 5,
    SHORTEST_RING = 12,
};

static const float LEAST_END_EVIDENCE = 1; /* nats: the ends of strands are few, so this little will join two */

/* Noise cannot mix up clouds that are further apart than this, so such an edge must join two ends. It is also biased by
 * the few echoes that barely move, so that its steps add up to a better length. */
static const float LONG_M = 0.045F;

static const uint32_t NONE = UINT32_MAX;

struct candidate_edge {
    uint32_t from, to;
    float evidence;
};

/* A spanning forest, grown from the strongest edges down, and the last walk through it. */
struct forest {
    const struct separations *separations;
    uint32_t *first_arc, *next_arc, *arc_to; /* a list of arcs per node */
    size_t arcs;
    uint32_t *tree;  /* of each node, named by one of its nodes */
    uint32_t *order; /* of the walk */
    uint32_t *came_from, *hops;
};

/* Breadth first. Returns how many nodes it reached; the last in order is the farthest. */
static size_t walk(struct forest *forest, uint32_t start)
{
    size_t reached = 1;
    forest->order[0] = start;
    forest->came_from[start] = NONE;
    forest->hops[start] = 0;
    for (size_t at = 0; at < reached; at++) {
        const uint32_t node = forest->order[at];
        for (uint32_t arc = forest->first_arc[node]; arc != NONE; arc = forest->next_arc[arc]) {
            const uint32_t next = forest->arc_to[arc];
            if (next == forest->came_from[node])
                continue;
            forest->order[reached++] = next;
            forest->came_from[next] = node;
            forest->hops[next] = forest->hops[node] + 1;
        }
    }
    return reached;
}

/* In hops: how far a node's tree reaches from it, and how far the node is from the tree's nearer end. */
struct tree_position {
    uint32_t reach, depth;
};

static struct tree_position position_in_tree(struct forest *forest, uint32_t node)
{
    const uint32_t end = forest->order[walk(forest, node) - 1], reach = forest->hops[end];
    return (struct tree_position){reach, forest->hops[forest->order[walk(forest, end) - 1]] - reach};
}

/* Whether the edge leaves a strand, with no branch. */
static bool may_join(struct forest *forest, struct candidate_edge edge)
{
    const struct tree_position from = position_in_tree(forest, edge.from), to = position_in_tree(forest, edge.to);
    if (edge.evidence < SEPARATION_LEAST_EVIDENCE)
        return MAX(from.depth, to.depth) == 0 && MIN(from.reach, to.reach) >= 2;
    if (forest->separations->to_scale && separation_between(forest->separations, edge.from, edge.to).length_m > LONG_M)
        return MAX(from.depth, to.depth) == 0;
    return MIN(from.depth, to.reach) <= LONGEST_BRANCH && MIN(to.depth, from.reach) <= LONGEST_BRANCH;
}

static void add_arc(struct forest *forest, uint32_t from, uint32_t to)
{
    forest->arc_to[forest->arcs] = to;
    forest->next_arc[forest->arcs] = forest->first_arc[from];
    forest->first_arc[from] = (uint32_t)forest->arcs++;
}

static void grow(struct forest *forest, const struct candidate_edge *candidates, size_t count)
{
    for (uint32_t node = 0; node < forest->separations->clouds; node++) {
        forest->first_arc[node] = NONE;
        forest->tree[node] = node;
    }
    for (const struct candidate_edge *edge = candidates; edge < candidates + count; edge++) {
        if (forest->tree[edge->from] == forest->tree[edge->to] || !may_join(forest, *edge))
            continue;
        for (size_t i = 0, reached = walk(forest, edge->to); i < reached; i++)
            forest->tree[forest->order[i]] = forest->tree[edge->from];
        add_arc(forest, edge->from, edge->to);
        add_arc(forest, edge->to, edge->from);
    }
}

static int strongest_first(const void *a, const void *b)
{
    const struct candidate_edge *one = a, *other = b;
    return (one->evidence < other->evidence) - (one->evidence > other->evidence);
}

/* Each cloud's likeliest neighbours. near is empty to begin with; more evidence counts as nearer. */
static size_t list_candidates(const struct separations *separations, const bool *forbidden, struct neighbours *near,
                              struct candidate_edge *list)
{
    size_t count = 0;
    for (uint32_t from = 0; from < near->rows; from++) {
        for (uint32_t to = 0; to < near->rows; to++)
            neighbours_offer(near, from, (struct neighbour){to, -separation_between(separations, from, to).evidence});
        for (size_t k = 0; k < near->count; k++) {
            const struct neighbour other = neighbours_row(near, from)[k];
            list[count] = (struct candidate_edge){from, other.index, -other.squared_distance};
            count += list[count].evidence >= LEAST_END_EVIDENCE &&
                     !(forbidden && forbidden[from * near->rows + other.index]);
        }
    }
    qsort(list, count, sizeof *list, strongest_first);
    return count;
}

static int by_place(const void *a, const void *b)
{
    const struct link *one = a, *other = b;
    return (one->along_m > other->along_m) - (one->along_m < other->along_m);
}

static void reverse(struct link *links, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        const struct link link = links[i];
        links[i] = links[count - 1 - i];
        links[count - 1 - i] = link;
    }
}

/* Of the walk on the chain's tree. Each node's scale is its longest edge, so that the walk crosses the widest gap in a
 * hand-made sweep. */
static bool order_by_first_eigenvector(struct pool *pool, struct forest *forest, struct chain *chain, struct error *err)
{
    const struct neighbours parents = {chain->count, 1, POOL_NEW(pool, struct neighbour, chain->count)};
    uint32_t *place = POOL_NEW(pool, uint32_t, forest->separations->clouds);
    float *local = POOL_NEW(pool, float, chain->count), *divisors = POOL_NEW(pool, float, chain->count);
    if (!pool_ok(pool, err))
        return false;
    for (uint32_t i = 0; i < chain->count; i++)
        place[chain->links[i].cloud] = i;
    walk(forest, (uint32_t)chain->links[0].cloud);
    for (size_t i = 1; i < chain->count; i++) {
        const size_t cloud = chain->links[i].cloud, parent = forest->came_from[cloud];
        const float squared = powf(separation_between(forest->separations, cloud, parent).length_m, 2);
        parents.lists[i] = (struct neighbour){place[parent], squared};
        local[i] = fmaxf(local[i], squared);
        local[place[parent]] = fmaxf(local[place[parent]], squared);
    }
    struct graph graph;
    struct diffusion_map map;
    if (!graph_from_neighbours(pool, &parents, &graph, err))
        return false;
    kernel_apply(&graph, (struct kernel){0.4, local, 1, divisors});
    if (!diffusion_map_build(pool, &graph, 1, &map, err))
        return false;
    for (size_t i = 0; i < chain->count; i++)
        chain->links[i].along_m = *matrix_row(map.vectors, i);
    qsort(chain->links, chain->count, sizeof *chain->links, by_place);
    return true;
}

/* Between the clouds at two places; none past the chain's ends. */
static float evidence_at(const struct separations *separations, const struct chain *chain, size_t one, size_t other)
{
    if (one >= chain->count || other >= chain->count)
        return 0;
    return separation_between(separations, chain->links[one].cloud, chain->links[other].cloud).evidence;
}

/* The eigenvector may swap close neighbours, most of all where it is flat. Turns short runs round while that makes the
 * chain likelier. */
static void untangle(const struct separations *separations, struct chain *chain)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t first = 0; first < chain->count; first++)
            for (size_t last = first + 1; last < MIN(first + LONGEST_TANGLE, chain->count); last++)
                if (evidence_at(separations, chain, first - 1, last) +
                        evidence_at(separations, chain, first, last + 1) >
                    evidence_at(separations, chain, first - 1, first) +
                        evidence_at(separations, chain, last, last + 1) + 0.1F) {
                    reverse(chain->links + first, last - first + 1);
                    changed = true;
                }
    }
}

static void add_spring(struct band stiffness, double *forces, size_t from, size_t to, struct separation separation)
{
    const double weight = 1 / (separation.variance_m2 + pow(GAP_ERROR * separation.length_m, 2) + 1e-6);
    stiffness.data[from * (stiffness.width + 1)] += weight;
    stiffness.data[to * (stiffness.width + 1)] += weight;
    stiffness.data[from * (stiffness.width + 1) + to - from] -= weight;
    forces[from] -= weight * separation.length_m;
    forces[to] += weight * separation.length_m;
}

/* The positions that fit the lengths between neighbours, and the short ones past them, in least squares. */
static bool space(struct pool *pool, const struct separations *separations, struct chain *chain, struct error *err)
{
    const size_t width = MIN(FARTHEST_PARTNER, chain->count - 1);
    const struct band stiffness = {POOL_NEW(pool, double, chain->count *(width + 1)), chain->count, width};
    double *along_m = POOL_NEW(pool, double, chain->count);
    if (!pool_ok(pool, err))
        return false;
    untangle(separations, chain);
    stiffness.data[0] = 1; /* holds the first in place */
    for (size_t from = 0; from < chain->count; from++)
        for (size_t to = from + 1; to < MIN(from + width + 1, chain->count); to++) {
            const struct separation separation =
                separation_between(separations, chain->links[from].cloud, chain->links[to].cloud);
            if (to == from + 1 || (separation.length_m < LONG_M && separation.evidence >= SEPARATION_LEAST_EVIDENCE))
                add_spring(stiffness, along_m, from, to, separation);
        }
    if (!dense_band_factor(stiffness, err))
        return false;
    dense_band_solve(stiffness, along_m);
    for (size_t i = 0; i < chain->count; i++)
        chain->links[i].along_m = along_m[i];
    qsort(chain->links, chain->count, sizeof *chain->links, by_place);
    return true;
}

static bool arrange(struct forest *forest, struct chain *chain, struct error *err)
{
    if (chain->count < 2)
        return true;
    struct pool scratch = {0};
    const bool done =
        order_by_first_eigenvector(&scratch, forest, chain, err) && space(&scratch, forest->separations, chain, err);
    pool_release(&scratch);

    const struct link first = chain->links[0], last = chain->links[chain->count - 1];
    const struct separation across = separation_between(forest->separations, first.cloud, last.cloud);
    double longest_m = 0; /* a likeness by chance reads as a long way */
    for (size_t i = 1; i < chain->count; i++)
        longest_m = fmax(longest_m, chain->links[i].along_m - chain->links[i - 1].along_m);
    if (chain->count >= SHORTEST_RING && across.evidence >= LEAST_END_EVIDENCE && across.length_m < 2 * longest_m)
        chain->round_m = last.along_m - first.along_m + across.length_m;
    return done;
}

/* Places that mirror each other in a room sound a little alike, and one such edge folds the map. So edges that the
 * stronger ones contradict are left out, and each tree of the forest is a strand that neither branches nor closes. */
bool chains_find(struct pool *pool, const struct separations *separations, const bool *forbidden, struct chains *chains,
                 struct error *err)
{
    const size_t clouds = separations->clouds;
    struct forest forest = {separations,
                            .first_arc = POOL_NEW(pool, uint32_t, clouds),
                            .next_arc = POOL_NEW(pool, uint32_t, 2 * clouds),
                            .arc_to = POOL_NEW(pool, uint32_t, 2 * clouds),
                            .tree = POOL_NEW(pool, uint32_t, clouds),
                            .order = POOL_NEW(pool, uint32_t, clouds),
                            .came_from = POOL_NEW(pool, uint32_t, clouds),
                            .hops = POOL_NEW(pool, uint32_t, clouds)};
    struct candidate_edge *candidates = POOL_NEW(pool, struct candidate_edge, clouds * NEIGHBOURS);
    struct link *links = POOL_NEW(pool, struct link, clouds);
    *chains = (struct chains){POOL_NEW(pool, struct chain, clouds), 0};
    struct neighbours near;
    if (!pool_ok(pool, err) || !neighbours_start(pool, clouds, NEIGHBOURS, &near, err))
        return false;
    grow(&forest, candidates, list_candidates(separations, forbidden, &near, candidates));
    for (size_t tree = 0; tree < clouds; tree++) {
        struct chain chain = {.links = links};
        for (size_t cloud = 0; cloud < clouds; cloud++)
            if (forest.tree[cloud] == tree)
                links[chain.count++].cloud = cloud;
        if (!arrange(&forest, &chain, err))
            return false;
        if (chain.count)
            chains->chains[chains->count++] = chain;
        links += chain.count;
    }
    return true;
}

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

bool map_from_chains(struct pool *pool, const struct chains *chains, const size_t *site_of, const struct sites *sites,
                     struct map *map, struct error *err)
{
    const size_t count = sites->count;
    const struct site_order row = {count, POOL_NEW(pool, size_t, count), POOL_NEW(pool, struct heard_link, count)};
    size_t *scratch = POOL_NEW(pool, size_t, 2 * count);
    bool *seen = POOL_NEW(pool, bool, count);
    double *lengths = POOL_NEW(pool, double, count + 1);
    float *divisors = POOL_NEW(pool, float, count);
    const struct neighbours later = {count, NEIGHBOURS_EACH_WAY,
                                     POOL_NEW(pool, struct neighbour, count * NEIGHBOURS_EACH_WAY)};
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
        for (size_t to = from + 1; to <= from + NEIGHBOURS_EACH_WAY; to++) {
            length += lengths[(to - 1) % count];
            neighbours_row(&later, row.sites[from])[to - from - 1] =
                to < end ? (struct neighbour){(uint32_t)row.sites[to % count], (float)(length * length)}
                         : (struct neighbour){(uint32_t)row.sites[from], 0};
        }
    }
    struct graph graph;
    if (!graph_from_neighbours(pool, &later, &graph, err))
        return false;
    scale_choose(&graph, NULL, &map->scale_curve);
    map->scale_curve.scale = fmax(map->scale_curve.scale, LONGEST_LINK * LONGEST_LINK / 2);
    kernel_apply(&graph, (struct kernel){map->scale_curve.scale, .alpha = 1, .divisors = divisors});
    struct diffusion_map diffusion;
    map->coordinates = matrix_new(pool, count, MAP_COORDINATES);
    if (!diffusion_map_build(pool, &graph, MAP_COORDINATES, &diffusion, err))
        return false;
    memcpy(map->eigenvalues, diffusion.values, diffusion.vectors.cols * sizeof *diffusion.values);
    diffusion_coordinates(diffusion.values, 1, diffusion.vectors,
                          matrix_cols(map->coordinates, 0, diffusion.vectors.cols));
    return true;
}
