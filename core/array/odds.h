/* What one vote says about one direction.
 *
 * A vote is a bin's whitened spectrum x, of length 1. Sound from everywhere leaves it uniform on the sphere. A source
 * of whitened response a makes it an angular Gaussian (Tyler 1987), whose density over the uniform one depends only on
 * the likeness |a' x|^2:
 *
 *     odds = (1 - c) / (1 - c likeness)^channels,     where c is the source's share of the power along a. */
#ifndef CORE_ARRAY_ODDS_H
#define CORE_ARRAY_ODDS_H

#include "core/vector.h"

#define ODDS_CLARITY 0.93F

struct odds_shape {
    float clarity; /* c */
    float channels;
};

static inline struct odds_shape odds_shape_of(size_t channels)
{
    return (struct odds_shape){ODDS_CLARITY, (float)channels};
}

static inline float odds_of(struct odds_shape shape, float likeness)
{
    return (1 - shape.clarity) * quick_exp(-shape.channels * quick_log(1 - shape.clarity * likeness));
}

#endif
