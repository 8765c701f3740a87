#include "train/array/capsules.h"

enum {
    MOST_SAMPLES = 48,  /* of the clouds */
    RELATED_BINS = 28,  /* up to 2 kHz */
    UNSHADED_BINS = 12, /* up to 1 kHz, where a body casts little shadow */
    MOST_MIXED = 3,
};

/* Two capsules have at least this coherence, and this share of the best pair's. Hiss has about 0.1. */
#define RELATED_COHERENCE 0.18F
#define RELATED_SHARE 0.4F
#define MOST_LATENCY_M 0.25F /* of one capsule behind another, beyond what the direction changes */
#define MOST_GAIN_DB 15.F
#define MOST_WANDER_DB 3.F
/* The others predict a mixed channel to within this share of its power, and without it they predict each other this
 * many times worse. */
#define MIXED_RESIDUE 0.015F
#define MIXED_CONTRAST 10.F

static size_t sample_count(const struct array_clouds *clouds)
{
    return MIN(clouds->count, MOST_SAMPLES);
}

static size_t sampled_cloud(const struct array_clouds *clouds, size_t sample)
{
    return sample * clouds->count / sample_count(clouds);
}

static float low_power(const cpack *covariance, size_t channels, size_t m)
{
    float power = 1e-9F;
    for (size_t k = 0; k < UNSHADED_BINS; k++)
        power += crealf(covariance_at(covariance, channels, k, m, m));
    return power;
}

/* The usual coherence of two channels, or 0 if one always lags the other. */
static float relatedness(const struct array_clouds *clouds, size_t i, size_t j)
{
    const size_t count = sample_count(clouds);
    float coherence[MOST_SAMPLES] = {0}, leads_m[MOST_SAMPLES] = {0};
    for (size_t n = 0; n < count; n++)
        coherence[n] = array_clouds_time_pair(clouds, sampled_cloud(clouds, n), i, j, RELATED_BINS, &leads_m[n]);
    const float latency_m = vector_median(leads_m, count), swing_m = leads_m[count * 7 / 8] - leads_m[count / 8];
    return fabsf(latency_m) < MOST_LATENCY_M + swing_m ? vector_median(coherence, count) : 0;
}

/* The largest group of channels that are related to each other; of groups as large, the one with the loudest. */
static uint32_t find_related(const struct array_clouds *clouds)
{
    const size_t channels = clouds->channels;
    float related[ARRAY_MOST_CHANNELS][ARRAY_MOST_CHANNELS] = {0}, least = RELATED_COHERENCE;
    uint32_t group[ARRAY_MOST_CHANNELS] = {0};
    for (size_t i = 0; i < channels; i++)
        for (size_t j = 0; j < i; j++) {
            related[i][j] = relatedness(clouds, i, j);
            least = larger(least, RELATED_SHARE * related[i][j]);
        }
    for (size_t i = 0; i < channels; i++) {
        group[i] = 1U << i;
        for (size_t j = 0; j < i; j++)
            group[i] |= related[i][j] >= least ? group[j] : 0;
        for (size_t j = 0; j < i; j++)
            group[j] = group[i] >> j & 1 ? group[i] : group[j];
    }
    float merit[ARRAY_MOST_CHANNELS] = {0};
    for (size_t m = 0; m < channels; m++)
        merit[m] = (float)__builtin_popcount(group[m]) + logf(low_power(clouds->reverberant, channels, m)) / 100;
    return group[vector_largest(merit, channels)];
}

/* Automatic gain and noise suppression show in a channel's level beside the others'. It takes three to tell whose. */
static uint32_t find_unsteady(const struct array_clouds *clouds, uint32_t among)
{
    size_t channel[ARRAY_MOST_CHANNELS], count = 0;
    for (size_t m = 0; m < clouds->channels; m++)
        if (among >> m & 1)
            channel[count++] = m;
    if (count < 3)
        return 0;
    const size_t samples = sample_count(clouds);
    float offsets_db[ARRAY_MOST_CHANNELS][MOST_SAMPLES] = {0}, wander_db[ARRAY_MOST_CHANNELS];
    float sorted[ARRAY_MOST_CHANNELS];
    for (size_t n = 0; n < samples; n++) {
        const cpack *covariance = clouds->each[sampled_cloud(clouds, n)].covariance;
        for (size_t i = 0; i < count; i++)
            sorted[i] = offsets_db[i][n] = 10 * log10f(low_power(covariance, clouds->channels, channel[i]));
        const float usual_db = vector_median(sorted, count);
        for (size_t i = 0; i < count; i++)
            offsets_db[i][n] -= usual_db;
    }
    for (size_t i = 0; i < count; i++) {
        vector_sort(offsets_db[i], samples);
        sorted[i] = wander_db[i] = (offsets_db[i][samples * 5 / 6] - offsets_db[i][samples / 6]) / 2;
    }
    const float most_wander_db = MOST_WANDER_DB + 2 * vector_median(sorted, count);
    uint32_t unsteady = 0;
    for (size_t i = 0; i < count; i++)
        if (fabsf(vector_median(offsets_db[i], samples)) > MOST_GAIN_DB || wander_db[i] > most_wander_db)
            unsteady |= 1U << channel[i];
    return __builtin_popcount(among & ~unsteady) >= 2 ? unsteady : 0;
}

/* For each of some channels, adds the mean logarithm of its power over the part that the others do not predict, which
 * is C_mm (C^-1)_mm. Only the top half of the bins count: under that, the capsules of a small device do predict each
 * other. */
static void add_predictability(const struct array_clouds *clouds, const cpack *covariance, uint32_t among, float weight,
                               float *nats)
{
    const size_t count = covariance_keep(covariance, clouds->channels, among, clouds->scratch);
    const size_t end = MAX(clouds->bins / PACK, 2), first = end / 2;
    for (size_t p = first; p < end; p++) {
        const cpack *kept = clouds->scratch + p * triangle(count);
        const pack scale = (float)count / hermitian_trace(kept, count);
        cpack factor[ARRAY_MOST_CHANNELS * (ARRAY_MOST_CHANNELS + 1) / 2];
        cholesky_factor(kept, count, 1e-4F, factor);
        for (size_t m = 0, i = 0; m < clouds->channels; m++) {
            if (!(among >> m & 1))
                continue;
            cpack unit[ARRAY_MOST_CHANNELS] = {0};
            unit[i].re = pack_of(1);
            cholesky_whiten(factor, count, unit, unit);
            const pack ratio = scale * kept[triangle(i) + i].re * cpack_squared_length(unit, count);
            nats[m] += weight * pack_sum(pack_log(pack_larger(ratio, pack_of(1)))) / (float)((end - first) * PACK);
            i++;
        }
    }
}

/* The unpredicted share of the channel that has the least. A beam that follows the source is a different sum in each
 * cloud, but only steady sound has enough hops in one cloud to show that. */
static float least_residue(const struct array_clouds *clouds, uint32_t among, size_t *channel)
{
    float nats[ARRAY_MOST_CHANNELS] = {0};
    const size_t samples = sample_count(clouds);
    if (clouds->from_onsets)
        add_predictability(clouds, clouds->reverberant, among, 1, nats);
    for (size_t n = 0; !clouds->from_onsets && n < samples; n++)
        add_predictability(clouds, clouds->each[sampled_cloud(clouds, n)].covariance, among, 1 / (float)samples, nats);
    *channel = vector_largest(nats, clouds->channels);
    return expf(-nats[*channel]);
}

/* Takes away the best predicted channels one by one, and gives them back unless that makes a marked difference. */
static uint32_t find_mixed(const struct array_clouds *clouds, uint32_t among)
{
    uint32_t taken = 0, mixed = 0;
    size_t channel;
    float residue = least_residue(clouds, among, &channel);
    while (residue < MIXED_RESIDUE && __builtin_popcount(taken) < MOST_MIXED &&
           __builtin_popcount(among & ~taken) > 2) {
        taken |= 1U << channel;
        const float after = least_residue(clouds, among & ~taken, &channel);
        mixed = after > MIXED_CONTRAST * residue ? taken : mixed;
        residue = after;
    }
    return mixed;
}

void capsules_find(const struct array_clouds *clouds, uint32_t roles[CHANNEL_ROLES])
{
    const uint32_t related = find_related(clouds);
    roles[CHANNEL_UNRELATED] = ((1U << clouds->channels) - 1) & ~related;
    roles[CHANNEL_UNSTEADY] = find_unsteady(clouds, related);
    roles[CHANNEL_MIXED] = find_mixed(clouds, related & ~roles[CHANNEL_UNSTEADY]);
    roles[CHANNEL_CAPSULE] = related & ~roles[CHANNEL_UNSTEADY] & ~roles[CHANNEL_MIXED];
}
