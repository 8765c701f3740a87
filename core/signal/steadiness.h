/* Whether a sound keeps its level, as noise does and speech does not. */
#ifndef CORE_SIGNAL_STEADINESS_H
#define CORE_SIGNAL_STEADINESS_H

#include <stdbool.h>
#include <stddef.h>

/* For each of some bands, roots and inverses are sums over a sound's windows: of the root of the band's power, and of
 * one over it. mean(root)^2 mean(inverse) is 1 for a power that never changes, and about 1.1 for noise. */
static inline bool levels_are_steady(const float *roots, const float *inverses, size_t bands, double windows)
{
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t k = 0; k < bands; k++)
        total += roots[k] * roots[k] * inverses[k];
    return total <= 1.3 * (double)bands * windows * windows * windows;
}

#endif
