#include "core/embed/distinct.h"

#include <string.h>
#include <xxhash.h>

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
