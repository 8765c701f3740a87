/* Seeded random numbers, the same on every machine (Steele, Lea and Flood's SplitMix64). Start from {seed}. */
#ifndef CORE_RANDOM_H
#define CORE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

uint64_t random_bits(struct random *random);

/* In [low, high). */
double random_uniform(struct random *random, double low, double high);

/* Zero mean, unit variance. */
double random_gaussian(struct random *random);

/* White Gaussian noise of the given standard deviation. */
void random_noise(struct random *random, float deviation, float *samples, size_t count);

#endif
