#include "core/manifold/leaves.h"

#include "core/vector.h"

#include <math.h>

enum { SMALLEST_LEAF_LIMIT = 128 }; /* below this, matrix products lose more speed than the finer bounds gain */

static const float *member(const struct leaf *leaf, size_t index)
{
    return matrix_row(leaf->points, leaf->members[index].row);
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

/* Hoare's selection: afterwards no key before the middle exceeds one from the middle on. */
static void part_at(struct leaf_member *members, ptrdiff_t count, ptrdiff_t middle)
{
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        const float pivot = members[middle].key;
        ptrdiff_t up = low, down = high;
        while (up <= down) {
            while (members[up].key < pivot)
                up++;
            while (members[down].key > pivot)
                down--;
            if (up <= down) {
                const struct leaf_member moved = members[up];
                members[up++] = members[down];
                members[down--] = moved;
            }
        }
        low = down < middle ? up : low;
        high = middle < up ? down : high;
    }
}

/* Cuts a leaf across its length, and returns the half that it no longer holds. */
VECTORISED static struct leaf halve(struct leaf *leaf)
{
    const float *one_end = far_member(leaf, member(leaf, 0)), *other_end = far_member(leaf, one_end);
    for (size_t i = 0; i < leaf->count; i++)
        leaf->members[i].key = vector_squared_distance(member(leaf, i), one_end, leaf->points.cols) -
                               vector_squared_distance(member(leaf, i), other_end, leaf->points.cols);
    const size_t kept = leaf->count / 2;
    part_at(leaf->members, (ptrdiff_t)leaf->count, (ptrdiff_t)kept);
    const struct leaf rest = {leaf->points, leaf->members + kept, leaf->count - kept};
    leaf->count = kept;
    return rest;
}

static void divide(struct leaves *leaves, struct matrix points, struct leaf_member *members)
{
    if (points.rows == 0)
        return;
    for (size_t row = 0; row < points.rows; row++)
        members[row].row = (uint32_t)row;
    leaves->list[leaves->count++] = (struct leaf){points, members, points.rows};
    for (size_t at = leaves->count - 1; at < leaves->count; at++)
        while (leaves->list[at].count > leaves->largest)
            leaves->list[leaves->count++] = halve(&leaves->list[at]);
}

VECTORISED struct matrix leaf_gather(const struct leaf *leaf, const float *origin, struct matrix room)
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

bool leaves_build(struct pool *pool, struct matrix first, struct matrix second, struct leaves *leaves,
                  struct error *err)
{
    /* Leaves grow as the root of the number of points, so that the table of gaps grows only in proportion to it. */
    const size_t rows = first.rows + second.rows, largest = MAX(SMALLEST_LEAF_LIMIT, (size_t)sqrt((double)rows) / 2);
    *leaves = (struct leaves){.list = POOL_NEW(pool, struct leaf, rows / (largest / 2) + 2), .largest = largest};
    struct leaf_member *members = POOL_NEW(pool, struct leaf_member, rows);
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
