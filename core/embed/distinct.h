/* Counting equal rows once. Many copies of a point would fill each other's lists of neighbours, and so cut the graph.
 */
#ifndef CORE_EMBED_DISTINCT_H
#define CORE_EMBED_DISTINCT_H

#include "core/embed/local_models.h"

/* Removes each row that repeats an earlier one, in its numbers and its cloud, and notes that in the set. */
bool point_set_merge_equal(struct pool *pool, struct point_set *set, struct error *err);

/* The rows that the set had before, and the point that each has become. */
static inline size_t point_set_rows(const struct point_set *set)
{
    return set->points.rows + set->merged;
}

static inline size_t point_set_point_of(const struct point_set *set, size_t row)
{
    return set->merged ? set->point_of_row[row] : row;
}

#endif
