#include "core/array/votes.h"

#include "core/array/odds.h"

#include <math.h>

#define LEAST_WEIGHT 0.1F

bool votes_create(struct pool *pool, const struct array_model *model, const struct grid *grid, size_t capacity,
                  bool forgetful, struct votes *votes, struct error *err)
{
    *votes = (struct votes){model, grid, .capacity = capacity, .forgetful = forgetful, .stride = 1};
    votes->vote_bytes = sizeof(struct vote) + 2 * model->channels * sizeof(float);
    votes->ring = pool_new(pool, capacity, votes->vote_bytes);
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        double log_determinant = 0;
        for (size_t m = 0; m < model->channels; m++)
            log_determinant += 2 * log(fmax(cross_re(model->whitener, m, m)[k], 1e-4));
        votes->hiss_scale[k] = (float)exp(-log_determinant / (double)model->channels);
    }
    return pool_ok(pool, err);
}

void votes_clear(struct votes *votes)
{
    votes->oldest = votes->count = votes->offered = 0;
    votes->stride = 1;
}

static struct vote *make_room(struct votes *votes)
{
    if (votes->count == votes->capacity && votes->forgetful) {
        votes->oldest = (votes->oldest + 1) % votes->capacity;
        votes->count--;
    } else if (votes->count == votes->capacity) {
        votes->count /= 2;
        votes->stride *= 2;
        for (size_t i = 1; i < votes->count; i++)
            memcpy(votes_at(votes, i), votes_at(votes, 2 * i), votes->vote_bytes);
    }
    return votes_at(votes, votes->count++);
}

/* About 8 log2 of a ratio of 1 or more: a float's exponent and the first bits after it. */
static inline uint8_t mark_of(float ratio)
{
    int32_t bits;
    ratio = smaller(ratio, 0x1p31F);
    memcpy(&bits, &ratio, sizeof bits);
    return (uint8_t)((bits - 0x3f780000) >> 20);
}

/* No source in particular means sound from everywhere, or from any one place, or the capsules' own hiss. The second
 * keeps a vote that fits all places from counting for each. Whitened hiss is an angular Gaussian of matrix W W', whose
 * odds are (|W x|^2 / |x|^2)^channels / det W W'. */
VECTORISED static void mark(const struct votes *votes, float whitening_gain, struct vote *vote)
{
    float odds[GRID_PLACES];
    grid_odds(votes->grid, vote->bin, vote->x, odds);
    const float hiss =
        quick_exp((float)votes->model->channels * quick_log(whitening_gain * votes->hiss_scale[vote->bin] + 1e-9F));
    vote->background = (1 + vector_sum(odds, GRID_PLACES) / GRID_PLACES + smaller(hiss, 1e20F)) / 3;
    const float scale = 1 / vote->background;
#pragma omp simd
    for (size_t place = 0; place < GRID_PLACES; place++)
        vote->marks[place] = mark_of(1 + scale * odds[place]);
}

static float squared_length(const struct channel_spectra *x, size_t channels, size_t bin)
{
    float sum = 0;
    for (size_t m = 0; m < channels; m++)
        sum += x->re[m][bin] * x->re[m][bin] + x->im[m][bin] * x->im[m][bin];
    return sum;
}

void votes_cast(struct votes *votes, uint64_t hop, struct candidates candidates)
{
    const size_t channels = votes->model->channels;
    const size_t step = candidates.every_hop ? 2 : 1;
    for (size_t k = hop % step; k < candidates.bins; k += step) {
        if (!(candidates.weight[k] > LEAST_WEIGHT) || (votes->offered++ & (votes->stride - 1)))
            continue;
        const float white_power = squared_length(candidates.white, channels, k), scale = 1 / sqrtf(white_power);
        if (!(white_power > 1e-20F && white_power < 1e30F))
            continue;
        struct vote *vote = make_room(votes);
        vote->hop = hop;
        vote->bin = (uint32_t)k;
        vote->weight = (float)step * candidates.weight[k];
        vote->doubt = 1 - candidates.weight[k];
        vote->power = candidates.power[k];
        for (size_t m = 0; m < channels; m++) {
            vote->x[m] = scale * candidates.white->re[m][k];
            vote->x[channels + m] = scale * candidates.white->im[m][k];
        }
        mark(votes, white_power / squared_length(candidates.raw, channels, k), vote);
    }
}

void votes_cast_raw(struct votes *votes, uint64_t hop, struct candidates candidates)
{
    struct channel_spectra white;
    cross_whiten(votes->model->whitener, candidates.raw, &white);
    candidates.white = &white;
    votes_cast(votes, hop, candidates);
}
