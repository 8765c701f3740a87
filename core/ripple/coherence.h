/* How alike a room's ripple is from two places. */
#ifndef CORE_RIPPLE_COHERENCE_H
#define CORE_RIPPLE_COHERENCE_H

#include "core/vector.h"

/* At frequency f the unit of distance is this over f: sqrt(3) c / 2 pi. */
#define COHERENCE_M_HZ 94.6

/* Power in a diffuse field correlates as sinc^2 (k d), whose main lobe is close to this Gaussian. The square is what
 * compressing the power adds. */
static inline float coherence(float apart)
{
    const float power = quick_exp(-smaller(apart * apart, 30));
    return power * (0.8F + 0.2F * power);
}

#endif
