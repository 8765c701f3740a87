#include "core/manifold/neighbours.h"

#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

/* While a search runs, each list is a heap with its farthest entry on top. This puts an entry in the top's place. */
static void replace_top(struct neighbour *heap, size_t count, struct neighbour entry)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count)
            child += heap[child + 1].squared_distance > heap[child].squared_distance;
        if (heap[child].squared_distance <= entry.squared_distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

bool neighbours_start(struct pool *pool, size_t rows, size_t count, struct neighbours *found, struct error *err)
{
    *found = (struct neighbours){rows, count, pool_new(pool, rows, MAX(count, 1) * sizeof(struct neighbour))};
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < rows * count; i++)
        found->lists[i].squared_distance = INFINITY;
    return true;
}

void neighbours_offer(struct neighbours *found, size_t row, struct neighbour candidate)
{
    if (found->count && candidate.squared_distance < neighbours_bound(found, row))
        replace_top(neighbours_row(found, row), found->count, candidate);
}

void neighbours_sort(struct neighbours *found)
{
    for (size_t row = 0; row < found->rows; row++) {
        struct neighbour *heap = neighbours_row(found, row);
        for (size_t left = found->count; left-- > 1;) {
            const struct neighbour farthest = heap[0];
            replace_top(heap, left, heap[left]);
            heap[left] = farthest;
        }
    }
}

/* The points are divided into compact groups, the leaves, with a bound on how near any two come. Leaves then meet in
 * pairs, nearest first, as one matrix product each; pairs too far apart to matter never meet. */

/* How far rounding can move a product of two vectors, as a share of the product of their lengths. */
static const float LEAF_ROUNDING = 1e-6F;

enum { SMALLEST_LEAF_LIMIT = 128 }; /* below this, matrix products lose more speed than the finer bounds gain */

struct leaf {
    struct matrix points;      /* the whole set */
    struct neighbour *members; /* rows of it; their distances only serve to split the leaf */
    size_t count;
};

struct leaves {
    struct leaf *list;
    size_t count;
    size_t of_first_set; /* these come first */
    size_t largest;      /* no leaf has more members */
    struct matrix centres;
    struct matrix gaps; /* no member of leaf a is nearer than gaps[a][b] to one of leaf b; may be negative */
};

static int by_distance(const void *a, const void *b)
{
    const struct neighbour *one = a, *other = b;
    if (one->squared_distance != other->squared_distance)
        return one->squared_distance < other->squared_distance ? -1 : 1;
    return (one->index > other->index) - (one->index < other->index);
}

static const float *member(const struct leaf *leaf, size_t index)
{
    return matrix_row(leaf->points, leaf->members[index].index);
}

/* A sample is enough: any line along the group's length will do to split it. */
static const float *far_member(const struct leaf *leaf, const float *from)
{
    const float *farthest = from;
    float most = 0;
    for (size_t i = 0; i < leaf->count; i += 1 + leaf->count / 64) {
        const float squared = vector_squared_distance(member(leaf, i), from, leaf->points.cols);
        if (squared > most) {
            most = squared;
            farthest = member(leaf, i);
        }
    }
    return farthest;
}

/* Cuts a leaf across its length, and returns the half that it no longer holds. */
VECTORISED static struct leaf halve(struct leaf *leaf)
{
    const float *one_end = far_member(leaf, member(leaf, 0)), *other_end = far_member(leaf, one_end);
    for (size_t i = 0; i < leaf->count; i++)
        leaf->members[i].squared_distance = vector_squared_distance(member(leaf, i), one_end, leaf->points.cols) -
                                            vector_squared_distance(member(leaf, i), other_end, leaf->points.cols);
    qsort(leaf->members, leaf->count, sizeof *leaf->members, by_distance);
    const size_t kept = leaf->count / 2;
    const struct leaf rest = {leaf->points, leaf->members + kept, leaf->count - kept};
    leaf->count = kept;
    return rest;
}

static void divide(struct leaves *leaves, struct matrix points, struct neighbour *members)
{
    if (points.rows == 0)
        return;
    for (size_t row = 0; row < points.rows; row++)
        members[row].index = (uint32_t)row;
    leaves->list[leaves->count++] = (struct leaf){points, members, points.rows};
    for (size_t at = leaves->count - 1; at < leaves->count; at++)
        while (leaves->list[at].count > leaves->largest)
            leaves->list[leaves->count++] = halve(&leaves->list[at]);
}

/* Writes the members, less origin, to the first rows of room and returns those rows. */
VECTORISED static struct matrix leaf_gather(const struct leaf *leaf, const float *origin, struct matrix room)
{
    for (size_t i = 0; i < leaf->count; i++)
        vector_subtract(matrix_row(room, i), member(leaf, i), origin, room.cols);
    return matrix_rows(room, 0, leaf->count);
}

/* Fills the leaf's row of the gaps with how far it stays from the plane half-way to each other centre. */
VECTORISED static void measure_reach(const struct leaves *leaves, size_t index, struct matrix room, struct matrix ways,
                                     struct matrix along)
{
    const float *centre = matrix_row(leaves->centres, index);
    for (size_t other = 0; other < leaves->count; other++)
        vector_subtract(matrix_row(ways, other), matrix_row(leaves->centres, other), centre, ways.cols);
    const struct matrix members = leaf_gather(&leaves->list[index], centre, room);
    matrix_multiply(1, members, AS_IS, ways, TRANSPOSED, 0, matrix_rows(along, 0, members.rows));
    float *reach = matrix_row(leaves->gaps, index);
    float squared_radius = 0;
    for (size_t i = 0; i < members.rows; i++) {
        squared_radius =
            larger(squared_radius, vector_dot(matrix_row(members, i), matrix_row(members, i), members.cols));
        for (size_t other = 0; other < leaves->count; other++)
            reach[other] = larger(reach[other], matrix_row(along, i)[other]);
    }
    for (size_t other = 0; other < leaves->count; other++) {
        const float apart = sqrtf(vector_dot(matrix_row(ways, other), matrix_row(ways, other), ways.cols));
        const float farthest = apart > 0 ? reach[other] / apart : 0;
        reach[other] = apart / 2 - farthest - LEAF_ROUNDING * (sqrtf(squared_radius) + apart);
    }
}

/* The bound is the empty stretch on the line between two centres. Unlike a ball's, it ignores noise across the line. */
static bool measure_gaps(struct leaves *leaves, struct error *err)
{
    struct pool pool = {0};
    const size_t dimensions = leaves->centres.cols;
    const struct matrix room = matrix_new(&pool, leaves->largest, dimensions);
    const struct matrix ways = matrix_new(&pool, leaves->count, dimensions);
    const struct matrix along = matrix_new(&pool, leaves->largest, leaves->count);
    const bool ok = pool_ok(&pool, err);
    for (size_t a = 0; ok && a < leaves->count; a++) {
        measure_reach(leaves, a, room, ways, along);
        for (size_t b = 0; b <= a; b++) {
            float *there = &matrix_row(leaves->gaps, a)[b], *back = &matrix_row(leaves->gaps, b)[a];
            *there = *back = *there + *back;
        }
    }
    pool_release(&pool);
    return ok;
}

/* Divides each of two sets of points, of which the second may have no rows. */
static bool leaves_build(struct pool *pool, struct matrix first, struct matrix second, struct leaves *leaves,
                         struct error *err)
{
    /* Leaves grow as the root of the number of points, so that the table of gaps grows only in proportion to it. */
    const size_t rows = first.rows + second.rows, largest = MAX(SMALLEST_LEAF_LIMIT, (size_t)sqrt((double)rows) / 2);
    *leaves = (struct leaves){.list = POOL_NEW(pool, struct leaf, rows / (largest / 2) + 2), .largest = largest};
    struct neighbour *members = POOL_NEW(pool, struct neighbour, rows);
    if (!pool_ok(pool, err))
        return false;
    divide(leaves, first, members);
    leaves->of_first_set = leaves->count;
    divide(leaves, second, members + first.rows);

    leaves->centres = matrix_new(pool, leaves->count, first.cols);
    leaves->gaps = matrix_new(pool, leaves->count, leaves->count);
    if (!pool_ok(pool, err))
        return false;
    for (size_t at = 0; at < leaves->count; at++) {
        const struct leaf *leaf = &leaves->list[at];
        for (size_t i = 0; i < leaf->count; i++)
            vector_add(matrix_row(leaves->centres, at), 1 / (float)leaf->count, member(leaf, i), first.cols);
    }
    return measure_gaps(leaves, err);
}

/* One leaf of a meeting, moved so that the first leaf's centre is the origin. That mostly keeps |x|^2 + |y|^2 - 2 x.y
 * accurate in single precision, however small the distances are beside the coordinates. */
struct side {
    size_t index;
    const struct leaf *leaf;
    struct matrix room, points;
    float *norms, *bounds;
};

struct nearest_search {
    struct leaves leaves;
    struct neighbours *found;
    bool mutual;              /* the queries are the points, so that each distance serves twice */
    float *leaf_bounds;       /* the highest bound of each leaf's members */
    struct neighbour *visits; /* leaves and their squared gaps */
    struct side near, far;
    struct matrix products;
};

VECTORISED static void load_side(struct nearest_search *search, struct side *side, size_t index, size_t origin,
                                 bool asks)
{
    side->index = index;
    side->leaf = &search->leaves.list[index];
    side->points = leaf_gather(side->leaf, matrix_row(search->leaves.centres, origin), side->room);
    for (size_t i = 0; i < side->points.rows; i++) {
        const float *point = matrix_row(side->points, i);
        side->norms[i] = vector_dot(point, point, side->points.cols);
        side->bounds[i] = asks ? neighbours_bound(search->found, side->leaf->members[i].index) : -INFINITY;
    }
}

static void offer(struct nearest_search *search, struct side *asker, size_t at, uint32_t candidate, float squared)
{
    const uint32_t row = asker->leaf->members[at].index;
    neighbours_offer(search->found, row, (struct neighbour){candidate, squared});
    asker->bounds[at] = neighbours_bound(search->found, row);
}

/* The products only choose the pairs. Differences give their distances, so that equal points are exactly 0 apart. */
static inline void offer_pair(struct nearest_search *search, size_t at, struct side *far, size_t far_at)
{
    struct side *near = &search->near;
    const float squared = vector_squared_distance(member(near->leaf, at), member(far->leaf, far_at), near->points.cols);
    if (squared < near->bounds[at])
        offer(search, near, at, far->leaf->members[far_at].index, squared);
    if (squared < far->bounds[far_at])
        offer(search, far, far_at, near->leaf->members[at].index, squared);
}

/* Turns one member's products into the least that the squared distances can be, and offers those that beat a bound.
 * Most runs hold none. */
VECTORISED static void offer_row(struct nearest_search *search, struct side *far, size_t at, size_t count)
{
    enum { RUN = 32 };
    struct side *near = &search->near;
    float *squared = matrix_row(search->products, at);
    const float norm = near->norms[at], *norms = far->norms, *bounds = far->bounds;
    for (size_t start = 0; start < count; start += RUN) {
        const size_t end = MIN(start + RUN, count);
        const float bound = near->bounds[at];
        int wanted = 0;
#pragma omp simd reduction(| : wanted)
        for (size_t j = start; j < end; j++) {
            squared[j] += (norm + norms[j]) * (1 - LEAF_ROUNDING);
            wanted |= squared[j] < larger(bound, bounds[j]);
        }
        for (size_t j = start; wanted && j < end; j++)
            if (squared[j] < larger(near->bounds[at], bounds[j]))
                offer_pair(search, at, far, j);
    }
}

static void note_bound(struct nearest_search *search, const struct side *side)
{
    float highest = 0;
    for (size_t i = 0; i < side->points.rows; i++)
        highest = larger(highest, side->bounds[i]);
    search->leaf_bounds[side->index] = highest;
}

static void meet(struct nearest_search *search, struct side *far)
{
    struct side *near = &search->near;
    const struct matrix products =
        matrix_cols(matrix_rows(search->products, 0, near->points.rows), 0, far->points.rows);
    matrix_multiply(-2, near->points, AS_IS, far->points, TRANSPOSED, 0, products);
    for (size_t at = 0; at < products.rows; at++)
        offer_row(search, far, at, far == near ? at : products.cols);
    note_bound(search, near);
    note_bound(search, far);
}

static bool may_matter(const struct nearest_search *search, size_t index, struct neighbour visit)
{
    return visit.squared_distance < larger(search->leaf_bounds[index], search->leaf_bounds[visit.index]);
}

static void visit_others(struct nearest_search *search, size_t index)
{
    const struct leaves *leaves = &search->leaves;
    size_t count = 0;
    for (size_t other = search->mutual ? index + 1 : leaves->of_first_set; other < leaves->count; other++) {
        const float gap = larger(matrix_row(leaves->gaps, index)[other], 0);
        search->visits[count] = (struct neighbour){(uint32_t)other, gap * gap};
        count += may_matter(search, index, search->visits[count]);
    }
    qsort(search->visits, count, sizeof *search->visits, by_distance);
    load_side(search, &search->near, index, index, true);
    for (size_t i = 0; i < count; i++)
        if (may_matter(search, index, search->visits[i])) {
            load_side(search, &search->far, search->visits[i].index, index, search->mutual);
            meet(search, &search->far);
        }
}

static struct side side_new(struct pool *pool, const struct leaves *leaves)
{
    return (struct side){.room = matrix_new(pool, leaves->largest, leaves->centres.cols),
                         .norms = POOL_NEW(pool, float, leaves->largest),
                         .bounds = POOL_NEW(pool, float, leaves->largest)};
}

static bool search_leaves(struct pool *scratch, struct nearest_search *search, struct error *err)
{
    const struct leaves *leaves = &search->leaves;
    search->leaf_bounds = POOL_NEW(scratch, float, leaves->count);
    search->visits = POOL_NEW(scratch, struct neighbour, leaves->count);
    search->near = side_new(scratch, leaves);
    search->far = side_new(scratch, leaves);
    search->products = matrix_new(scratch, leaves->largest, leaves->largest);
    if (!pool_ok(scratch, err))
        return false;
    for (size_t index = 0; index < leaves->of_first_set; index++) {
        search->leaf_bounds[index] = INFINITY;
        if (search->mutual) {
            load_side(search, &search->near, index, index, true);
            meet(search, &search->near);
        }
    }
    for (size_t index = 0; index < leaves->of_first_set; index++)
        visit_others(search, index);
    return true;
}

static bool find(struct matrix queries, struct matrix points, bool mutual, struct neighbours *found, struct error *err)
{
    struct pool scratch = {0};
    struct nearest_search search = {.found = found, .mutual = mutual};
    const bool ok = leaves_build(&scratch, queries, mutual ? (struct matrix){0} : points, &search.leaves, err) &&
                    search_leaves(&scratch, &search, err);
    pool_release(&scratch);
    if (ok)
        neighbours_sort(found);
    return ok;
}

bool nearest_among(struct pool *pool, struct matrix points, size_t count, struct neighbours *found, struct error *err)
{
    return neighbours_start(pool, points.rows, MIN(count, MAX(points.rows, 1) - 1), found, err) &&
           find(points, points, true, found, err);
}

bool nearest_to(struct pool *pool, struct matrix queries, struct matrix points, size_t count, struct neighbours *found,
                struct error *err)
{
    return neighbours_start(pool, queries.rows, MIN(count, points.rows), found, err) &&
           find(queries, points, false, found, err);
}
