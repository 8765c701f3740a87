#include "train/array/trust.h"

#include "core/array/model.h"
#include "core/vector.h"

#include <math.h>

enum {
    MOST_SAMPLES = 48,    /* of the clouds */
    LINK_BINS = 28,       /* up to 2 kHz */
    FIRST_MIXED_BIN = 24, /* from 1.7 kHz, where the capsules of a small device begin to differ, */
    MIXED_BINS = 32,      /* to 3.7 kHz, which every device passes */
};

/* Two capsules have at least this coherence, and this share of the best pair's. Hiss has about 0.1. */
#define LINKED_COHERENCE 0.18F
#define LINKED_SHARE 0.4F
#define MOST_LATENCY_S 0.0007F /* of one capsule behind another, beyond what the direction changes */

#define MOST_GAIN_DB 15.F
#define MOST_WANDER_DB 3.F

/* A mixed channel is predicted by the others to within this share of its power, and without it they predict each other
 * this many times worse. */
#define MIXED_RESIDUE 0.015F
#define MIXED_CONTRAST 10.F

struct jury {
    struct cross_spectra samples[MOST_SAMPLES], pooled, scratch;
    size_t count, channels;
    bool from_onsets;
    enum channel_verdict *verdicts;
};

static size_t list_trusted(const struct jury *jury, uint32_t *trusted)
{
    size_t count = 0;
    for (size_t m = 0; m < jury->channels; m++)
        if (jury->verdicts[m] == CHANNEL_TRUSTED)
            trusted[count++] = (uint32_t)m;
    return count;
}

static float median(float *values, size_t count)
{
    vector_sort(values, count);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

/* The usual coherence of two channels, or 0 if one always lags the other. */
static float link_strength(const struct jury *jury, const struct correlator *correlator, size_t i, size_t j)
{
    float coherence[MOST_SAMPLES] = {0}, delays_s[MOST_SAMPLES] = {0};
    for (size_t n = 0; n < jury->count; n++)
        coherence[n] = delay_of_pair(correlator, jury->samples[n], i, j, LINK_BINS, &delays_s[n]);
    const float latency_s = median(delays_s, jury->count);
    const float swing_s = delays_s[jury->count * 7 / 8] - delays_s[jury->count / 8];
    return fabsf(latency_s) < MOST_LATENCY_S + swing_s ? median(coherence, jury->count) : 0;
}

/* Trusts the largest group of channels that are linked to each other; of groups as large, the loudest. */
static void keep_related(struct jury *jury, const struct correlator *correlator)
{
    const size_t channels = jury->channels;
    float links[ARRAY_MOST_CHANNELS][ARRAY_MOST_CHANNELS] = {0}, least = LINKED_COHERENCE;
    double score[ARRAY_MOST_CHANNELS] = {0};
    size_t group[ARRAY_MOST_CHANNELS] = {0}, best = 0;
    for (size_t i = 0; i < channels; i++)
        for (size_t j = 0; j < i; j++) {
            links[i][j] = link_strength(jury, correlator, i, j);
            least = larger(least, LINKED_SHARE * links[i][j]);
        }
    for (size_t i = 0; i < channels; i++) {
        group[i] = i;
        for (size_t j = 0; j < i; j++)
            for (size_t m = 0, joined = group[i], into = group[j]; links[i][j] >= least && m <= i; m++)
                group[m] = group[m] == joined ? into : group[m];
    }
    float trace[ARRAY_BINS];
    cross_trace(jury->pooled, trace);
    for (size_t m = 0; m < channels; m++)
        score[group[m]] += 1 + vector_sum(cross_re(jury->pooled, m, m), LINK_BINS) / (vector_sum(trace, LINK_BINS) + 1);
    for (size_t m = 0; m < channels; m++)
        best = score[m] > score[best] ? m : best;
    for (size_t m = 0; m < channels; m++)
        jury->verdicts[m] = group[m] == best ? CHANNEL_TRUSTED : CHANNEL_UNRELATED;
}

/* Automatic gain and noise suppression show in a channel's level beside the others'. It takes three to tell whose. */
static void keep_steady(struct jury *jury)
{
    uint32_t trusted[ARRAY_MOST_CHANNELS];
    const size_t count = list_trusted(jury, trusted);
    float offsets_db[ARRAY_MOST_CHANNELS][MOST_SAMPLES] = {0}, wander_db[ARRAY_MOST_CHANNELS],
          sorted[ARRAY_MOST_CHANNELS];
    if (count < 3)
        return;
    for (size_t n = 0; n < jury->count; n++) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = offsets_db[i][n] =
                10 *
                log10f(vector_sum(cross_re(jury->samples[n], trusted[i], trusted[i]), ARRAY_UNSHADED_BINS) + 1e-9F);
        const float usual_db = median(sorted, count);
        for (size_t i = 0; i < count; i++)
            offsets_db[i][n] -= usual_db;
    }
    for (size_t i = 0; i < count; i++) {
        vector_sort(offsets_db[i], jury->count);
        sorted[i] = wander_db[i] = (offsets_db[i][jury->count * 5 / 6] - offsets_db[i][jury->count / 6]) / 2;
    }
    const float most_wander_db = MOST_WANDER_DB + 2 * median(sorted, count);
    bool unsteady[ARRAY_MOST_CHANNELS];
    size_t steady = 0;
    for (size_t i = 0; i < count; i++) {
        unsteady[i] = fabsf(median(offsets_db[i], jury->count)) > MOST_GAIN_DB || wander_db[i] > most_wander_db;
        steady += !unsteady[i];
    }
    for (size_t i = 0; steady >= 2 && i < count; i++)
        jury->verdicts[trusted[i]] = unsteady[i] ? CHANNEL_UNSTEADY : CHANNEL_TRUSTED;
}

/* Adds, for each trusted channel, the mean over the bins of the log of the share of its power that the others do not
 * predict: 1 / (C_mm (C^-1)_mm), where C^-1 = W' W. */
static void add_log_residues(struct jury *jury, struct cross_spectra cross, float weight, float *log_residues)
{
    uint32_t trusted[ARRAY_MOST_CHANNELS] = {0};
    const size_t count = list_trusted(jury, trusted);
    const struct cross_spectra whitener = cross_select(cross, trusted, count, jury->scratch.data);
    float trace[ARRAY_BINS];
    cross_trace(whitener, trace);
    cross_make_whitener(whitener, 1e-4F);
    for (size_t m = 0; m < count; m++)
        for (size_t k = FIRST_MIXED_BIN; k < FIRST_MIXED_BIN + MIXED_BINS; k++) {
            float inverse = powf(cross_re(whitener, m, m)[k], 2);
            for (size_t i = m + 1; i < count; i++)
                inverse += powf(cross_re(whitener, i, m)[k], 2) + powf(cross_im(whitener, i, m)[k], 2);
            const float power = cross_re(cross, trusted[m], trusted[m])[k] * (float)count / (trace[k] + 1e-30F);
            log_residues[trusted[m]] -= weight / MIXED_BINS * logf(larger(power * inverse, 1));
        }
}

/* A beam that follows the source is a different sum in each cloud, but only steady sound has enough hops to show it. */
static float least_residue(struct jury *jury, bool pooled, size_t *channel)
{
    float log_residues[ARRAY_MOST_CHANNELS] = {0};
    if (pooled)
        add_log_residues(jury, jury->pooled, 1, log_residues);
    for (size_t n = 0; !pooled && n < jury->count; n++)
        add_log_residues(jury, jury->samples[n], 1 / (float)jury->count, log_residues);
    vector_scale(log_residues, -1, jury->channels);
    *channel = vector_largest(log_residues, jury->channels);
    return expf(-log_residues[*channel]);
}

/* Takes away the best predicted channels one by one, and gives them back unless that makes a marked difference. */
static void keep_unmixed(struct jury *jury, bool pooled)
{
    enum { MOST_MIXED = 3 };
    uint32_t trusted[ARRAY_MOST_CHANNELS];
    size_t suspects[MOST_MIXED + 1], count = 0, convicted = 0;
    float residue = least_residue(jury, pooled, &suspects[0]);
    while (count < MOST_MIXED && residue < MIXED_RESIDUE && list_trusted(jury, trusted) > 2) {
        jury->verdicts[suspects[count++]] = CHANNEL_MIXED;
        const float after = least_residue(jury, pooled, &suspects[count]);
        if (after > MIXED_CONTRAST * residue)
            convicted = count;
        residue = after;
    }
    while (count > convicted)
        jury->verdicts[suspects[--count]] = CHANNEL_TRUSTED;
}

bool trust_judge(const struct correlator *correlator, const struct array_cloud *clouds, size_t count,
                 enum channel_verdict *verdicts, struct error *err)
{
    struct pool pool = {0};
    const size_t channels = clouds->cross.channels;
    struct jury jury = {.pooled = cross_new(&pool, channels),
                        .scratch = cross_new(&pool, channels),
                        .count = MIN(count, MOST_SAMPLES),
                        .channels = channels,
                        .verdicts = verdicts};
    const bool ok = pool_ok(&pool, err);
    for (size_t n = 0; ok && n < jury.count; n++) {
        const struct array_cloud *cloud = &clouds[n * count / jury.count];
        jury.samples[n] = cloud->cross;
        jury.from_onsets |= cloud->from_onsets;
        vector_add(jury.pooled.data, 1, cloud->cross.data, cross_floats(channels));
    }
    if (ok) {
        keep_related(&jury, correlator);
        keep_steady(&jury);
        keep_unmixed(&jury, true);
        if (!jury.from_onsets)
            keep_unmixed(&jury, false);
    }
    pool_release(&pool);
    return ok;
}
