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

#define ODDS_CLARITY 0.93F /* c */

enum { ODDS_BITS = 5 };

struct odds_shape {
    float channels;
    float bit[ODDS_BITS]; /* of that number, so that its power takes no branch */
};

static inline struct odds_shape odds_shape_of(size_t channels)
{
    struct odds_shape shape = {.channels = (float)channels};
    for (size_t i = 0; i < ODDS_BITS; i++)
        shape.bit[i] = (float)(channels >> i & 1);
    return shape;
}

static inline float odds_of(struct odds_shape shape, float likeness)
{
    float square = 1 - ODDS_CLARITY * likeness, power = 1;
#pragma GCC unroll 5
    for (size_t i = 0; i < ODDS_BITS; i++) {
        power *= shape.bit[i] * square + (1 - shape.bit[i]);
        square *= square;
    }
    return (1 - ODDS_CLARITY) / power;
}

#endif
