/* From a rough direction to the one that best explains a ballot, by Newton's method, and how well that is known. */
#ifndef CORE_ARRAY_CLIMB_H
#define CORE_ARRAY_CLIMB_H

#include "core/array/ballot.h"
#include "core/array/summit.h"

/* rest holds each seat's odds without this source: its background, and what other sources explain. */
struct summit climb(const struct ballot *ballot, const float *rest, struct direction start);

#endif
