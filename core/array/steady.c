#include "core/array/steady.h"

#include "core/vector.h"

#define POWER_STEPS 4

/* In steady noise, the ratio of the loudest of the latest blocks to the quietest is seldom more than the first, and
 * that of their mean to the quietest is about the second. */
#define MOST_CHANGE 2.5F
#define MEAN_OVER_LEAST 1.35F

bool steady_create(struct pool *pool, size_t channels, struct steady *steady, struct error *err)
{
    *steady = (struct steady){.block = cross_new(pool, channels)};
    return pool_ok(pool, err);
}

VECTORISED bool steady_add(struct steady *steady, const struct hop *hop)
{
    const size_t place = hop->number % STEADY_BLOCK_HOPS;
    float *power = steady->powers[hop->number / STEADY_BLOCK_HOPS % STEADY_BLOCKS];
    steady->blocks = (hop->number + 1) / STEADY_BLOCK_HOPS;
    if (place == 0) {
        cross_clear(steady->block);
        memset(power, 0, sizeof steady->powers[0]);
    }
    vector_add(power, 1, hop->power, ARRAY_BINS);
    if (place % 2) { /* the windows between hold little that is new */
        float ones[ARRAY_BINS];
        for (size_t k = 0; k < ARRAY_BINS; k++)
            ones[k] = 1;
        cross_add(steady->block, &hop->spectra, ones);
    }
    return place + 1 == STEADY_BLOCK_HOPS;
}

static const float *newest_power(const struct steady *steady)
{
    return steady->powers[(steady->blocks - 1) % STEADY_BLOCKS];
}

VECTORISED static void find_range(const struct steady *steady, float *least, float *most)
{
    memcpy(least, steady->powers[0], sizeof steady->powers[0]);
    memcpy(most, steady->powers[0], sizeof steady->powers[0]);
    for (size_t block = 1; block < MIN(steady->blocks, STEADY_BLOCKS); block++)
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            least[k] = smaller(least[k], steady->powers[block][k]);
            most[k] = larger(most[k], steady->powers[block][k]);
        }
}

void steady_vote(const struct steady *steady, const struct hop *hop, size_t bins, struct votes *votes)
{
    if (steady->blocks < 2)
        return;
    float weight[ARRAY_BINS], least[ARRAY_BINS], most[ARRAY_BINS];
    find_range(steady, least, most);
    for (size_t k = 0; k < ARRAY_BINS; k++) /* neighbouring bins say much the same, so they take turns */
        weight[k] = (k + steady->blocks) % 2 && most[k] < MOST_CHANGE * least[k];
    struct channel_spectra response = hop->spectra;
    spectra_normalise(&response, steady->block.channels, NULL);
    cross_main_response(steady->block, votes->model->whitener, POWER_STEPS, &response);
    votes_cast_raw(votes, hop->number, (struct candidates){&response, NULL, weight, newest_power(steady), bins, false});
}

struct block_power steady_power(const struct steady *steady)
{
    float least[ARRAY_BINS], most[ARRAY_BINS];
    find_range(steady, least, most);
    const double total = vector_sum(newest_power(steady), ARRAY_BINS);
    return (struct block_power){total, smaller(MEAN_OVER_LEAST * vector_sum(least, ARRAY_BINS), (float)total)};
}
