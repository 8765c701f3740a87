/* The suppressor, and two lesser ones to compare it with. */
#ifndef CORE_SUPPRESS_METHOD_H
#define CORE_SUPPRESS_METHOD_H

#include "core/suppress/estimate/noise.h"

enum suppress_method {
    SUPPRESS_ALL,
    SUPPRESS_WITHOUT_GRAPH,   /* each onset is judged alone, and no event is averaged with another */
    SUPPRESS_STATIONARY_ONLY, /* OM-LSA with MCRA */
};

static inline enum noise_tuning noise_tuning_for(enum suppress_method method)
{
    return method == SUPPRESS_STATIONARY_ONLY ? NOISE_MCRA : NOISE_STRICT;
}

#endif
