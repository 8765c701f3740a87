/* Row-major matrices of floats as views, which own nothing, and their product. */
#ifndef CORE_MATRIX_H
#define CORE_MATRIX_H

#include "core/memory.h"

struct matrix {
    float *data;
    size_t rows, cols;
    size_t stride; /* from one row to the next, at least cols */
};

static inline struct matrix matrix_view(float *data, size_t rows, size_t cols)
{
    return (struct matrix){.data = data, .rows = rows, .cols = cols, .stride = cols};
}

/* A zeroed matrix that the pool owns. */
static inline struct matrix matrix_new(struct pool *pool, size_t rows, size_t cols)
{
    return matrix_view(pool_new(pool, rows, MAX(cols, 1) * sizeof(float)), rows, cols);
}

static inline float *matrix_row(struct matrix matrix, size_t row)
{
    return matrix.data + row * matrix.stride;
}

static inline struct matrix matrix_rows(struct matrix matrix, size_t first, size_t count)
{
    return (struct matrix){matrix_row(matrix, first), count, matrix.cols, matrix.stride};
}

static inline struct matrix matrix_cols(struct matrix matrix, size_t first, size_t count)
{
    return (struct matrix){matrix.data + first, matrix.rows, count, matrix.stride};
}

enum matrix_form { AS_IS, TRANSPOSED };

/* product = scale a b + keep product, with a and b each taken in the given form. */
void matrix_multiply(float scale, struct matrix a, enum matrix_form a_form, struct matrix b, enum matrix_form b_form,
                     float keep, struct matrix product);

#endif
