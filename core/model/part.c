#include "core/model/part.h"

#include <assert.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "models are stored little-endian");

void *part_next(struct part_cursor *cursor, size_t count, size_t item_bytes)
{
    const size_t at = cursor->used;
    cursor->used += (count * item_bytes + 7) / 8 * 8;
    return cursor->bytes ? cursor->bytes + at : NULL;
}

struct matrix part_next_matrix(struct part_cursor *cursor, size_t rows, size_t cols)
{
    return matrix_view(part_next(cursor, rows * cols, sizeof(float)), rows, cols);
}

bool part_new(struct pool *pool, size_t size, struct part *part, struct error *err)
{
    *part = (struct part){POOL_NEW(pool, char, size), size};
    return pool_ok(pool, err);
}

bool within(double value, double lowest, double highest)
{
    return value >= lowest && value <= highest;
}

bool all_within(const float *values, size_t count, float lowest, float highest)
{
    int outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !((values[i] >= lowest) & (values[i] <= highest));
    return !outside;
}

bool part_is_damaged(struct error *err)
{
    return error_set(err, "the model is damaged; run 'pinna train'");
}
