#include "core/dense.h"

#include "core/memory.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

/* LAPACK reads columns, so its upper triangle is our lower one and its columns are our rows: nothing is transposed. */

static bool succeeded(lapack_int info, const char *routine, struct error *err)
{
    if (info == LAPACK_WORK_MEMORY_ERROR)
        return error_set(err, "out of memory");
    return info == 0 || error_set(err, "a matrix is singular or not finite (LAPACK's %s gave %d)", routine, (int)info);
}

bool dense_eigen(double *symmetric, size_t size, size_t count, double *values, double *vectors, struct error *err)
{
    if (count == 0)
        return true;
    struct pool pool = {0};
    double *rising = POOL_NEW(&pool, double, size);
    lapack_int *support = POOL_NEW(&pool, lapack_int, 2 * size);
    const lapack_int n = (lapack_int)size;
    lapack_int found = 0;
    cblas_dscal(n * n, -1, symmetric, 1); /* LAPACK gives the smallest first */
    const bool ok = pool_ok(&pool, err) &&
                    succeeded(LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'U', n, symmetric, n, 0, 0, 1,
                                             (lapack_int)count, 0, &found, rising, vectors, n, support),
                              "dsyevr", err) &&
                    succeeded((lapack_int)count - found, "dsyevr", err);
    for (size_t j = 0; ok && j < count; j++)
        values[j] = -rising[j];
    pool_release(&pool);
    return ok;
}

bool dense_solve(double *symmetric, size_t size, double *sides, size_t count, struct error *err)
{
    const lapack_int n = (lapack_int)size, stride = MAX(n, 1);
    return succeeded(LAPACKE_dposv(LAPACK_COL_MAJOR, 'U', n, (lapack_int)count, symmetric, stride, sides, stride),
                     "dposv", err);
}

bool dense_band_factor(struct band band, struct error *err)
{
    const lapack_int width = (lapack_int)band.width;
    return succeeded(LAPACKE_dpbtrf(LAPACK_COL_MAJOR, 'L', (lapack_int)band.size, width, band.data, width + 1),
                     "dpbtrf", err);
}

void dense_band_solve(struct band factor, double *side)
{
    const int size = (int)factor.size, width = (int)factor.width;
    cblas_dtbsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, width, factor.data, width + 1, side, 1);
    cblas_dtbsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, size, width, factor.data, width + 1, side, 1);
}
