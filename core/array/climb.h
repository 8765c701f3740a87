/* From a rough direction to the one that best explains a ballot, by Newton's method, and how well that is known. */
#ifndef CORE_ARRAY_CLIMB_H
#define CORE_ARRAY_CLIMB_H

#include "core/array/ballot.h"

struct summit {
    struct direction direction;
    double gain;       /* the sum of weight ln(1 + odds / rest) */
    double sigma_deg;  /* from how the bands disagree */
    double spread_deg; /* how far the azimuth would move if the spread were 1 less, where that cannot be heard */
    double width_deg;  /* the turn that would change the votes' responses by about their own size */
};

/* rest holds each seat's odds without this source: its background, and what other sources explain. */
struct summit climb(const struct ballot *ballot, const float *rest, struct direction start);

#endif
