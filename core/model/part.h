/* A part of a model: one block of little-endian bytes, the same in the store as in memory. It holds a header and then
 * arrays, each padded to 8 bytes. One function lays a part out, and serves to measure, to make and to open it. */
#ifndef CORE_MODEL_PART_H
#define CORE_MODEL_PART_H

#include "core/matrix.h"

struct part {
    void *bytes;
    size_t size;
};

/* Start from {part.bytes}, or from {NULL} to measure only. */
struct part_cursor {
    char *bytes;
    size_t used;
};

void *part_next(struct part_cursor *cursor, size_t count, size_t item_bytes);
#define PART_NEXT(cursor, type, count) ((type *)part_next(cursor, count, sizeof(type)))

struct matrix part_next_matrix(struct part_cursor *cursor, size_t rows, size_t cols);

/* Zeroed bytes that the pool owns. */
bool part_new(struct pool *pool, size_t size, struct part *part, struct error *err);

/* For checking what was stored. Both are false for NaN. */
bool within(double value, double lowest, double highest);
bool all_within(const float *values, size_t count, float lowest, float highest);

/* Returns false, with the message for a part that fails its checks. */
bool part_is_damaged(struct error *err);

#endif
