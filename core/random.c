#include "core/random.h"

#include <math.h>

uint64_t random_bits(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

double random_uniform(struct random *random, double low, double high)
{
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* Marsaglia's polar method. */
static void gaussian_pair(struct random *random, double pair[2])
{
    double square;
    do {
        pair[0] = random_uniform(random, -1, 1);
        pair[1] = random_uniform(random, -1, 1);
        square = pair[0] * pair[0] + pair[1] * pair[1];
    } while (square >= 1 || square == 0);
    const double scale = sqrt(-2 * log(square) / square);
    pair[0] *= scale;
    pair[1] *= scale;
}

double random_gaussian(struct random *random)
{
    double pair[2];
    gaussian_pair(random, pair);
    return pair[0];
}

void random_noise(struct random *random, float deviation, float *samples, size_t count)
{
    double pair[2];
    for (size_t i = 0; i < count; i++) {
        if (i % 2 == 0)
            gaussian_pair(random, pair);
        samples[i] = deviation * (float)pair[i % 2];
    }
}
