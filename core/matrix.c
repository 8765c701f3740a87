#include "core/matrix.h"

#include <assert.h>
#include <cblas.h>

void matrix_multiply(float scale, struct matrix a, enum matrix_form a_form, struct matrix b, enum matrix_form b_form,
                     float keep, struct matrix product)
{
    const size_t inner = a_form == AS_IS ? a.cols : a.rows;
    assert(inner == (b_form == AS_IS ? b.rows : b.cols));
    assert(product.rows == (a_form == AS_IS ? a.rows : a.cols) && product.cols == (b_form == AS_IS ? b.cols : b.rows));
    cblas_sgemm(CblasRowMajor, a_form == AS_IS ? CblasNoTrans : CblasTrans, b_form == AS_IS ? CblasNoTrans : CblasTrans,
                (int)product.rows, (int)product.cols, (int)inner, scale, a.data, (int)MAX(a.stride, 1), b.data,
                (int)MAX(b.stride, 1), keep, product.data, (int)MAX(product.stride, 1));
}
