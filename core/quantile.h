/* Order statistics. */
#ifndef CORE_QUANTILE_H
#define CORE_QUANTILE_H

#include <stddef.h>

/* The least value that a share of the values do not exceed; NaN if there are none. Sorts them. None may be NaN. */
double quantile(double *values, size_t count, double share);

/* The deviation of a Gaussian that has the same median distance from centre. Overwrites the values. */
double quantile_deviation(double *values, size_t count, double centre);

#endif
