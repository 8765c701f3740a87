#include "train/array/clouds.h"

enum {
    LAGS = 4 * ARRAY_WINDOW_FRAMES, /* of the correlation, a quarter of a sample apart */
    FURTHEST_LAG = 128,             /* 0.7 m */
    TIMING_ROUNDS = 3,
};

#define LAG_M (SPEED_OF_SOUND_M_S / CUE_RATE_HZ * ARRAY_WINDOW_FRAMES / LAGS)
/* A take is like speech if this share of its bins rise so far above their past as noise hardly ever does. */
#define SPEECH_SHARE 0.001F
#define SPEECH_RISE 12.F
#define ONSET_OVER_FLOOR 32.F /* further, so that a fan, which is the same in all clouds, is not learnt */
#define ABOVE_FLOOR 4.F
#define INVERTED_WORTH 0.7F /* of a negative peak, which a figure of eight gives, but so does a peak's side lobe */

bool array_clouds_create(struct pool *pool, size_t count, size_t channels, size_t take_channels,
                         struct array_clouds *clouds, struct error *err)
{
    const size_t size = ARRAY_PACKS * triangle(channels);
    *clouds =
        (struct array_clouds){POOL_NEW(pool, struct array_cloud, count),
                              count,
                              channels,
                              .reverberant = POOL_NEW(pool, cpack, size),
                              .spectra = spectra_new(pool, ARRAY_BIN_RANGE, take_channels, ARRAY_HOP_FRAMES, STFT_HANN),
                              .correlator = stft_new(pool, (struct stft_config){LAGS, LAGS, STFT_RECTANGLE}),
                              .scratch = POOL_NEW(pool, cpack, size)};
    for (size_t n = 0; clouds->each && n < count; n++)
        clouds->each[n] = (struct array_cloud){POOL_NEW(pool, cpack, size), .sudden = POOL_NEW(pool, cpack, size)};
    return pool_ok(pool, err);
}

/* Returns how many bins have risen as speech does. */
VECTORISED static float add_hop(struct array_clouds *clouds, struct array_cloud *cloud, struct onsets *onsets,
                                const cpack *x)
{
    const size_t channels = clouds->channels, size = triangle(channels);
    const pack one = pack_of(1);
    pack power[ARRAY_PACKS], masker[ARRAY_PACKS], onset[ARRAY_PACKS], risen = {0};
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        power[p] = cpack_squared_length(x + p * channels, channels);
        masker[p] = ONSET_OVER_FLOOR * onsets->floor[p] / (power[p] + 1e-14F);
    }
    onsets_weigh(onsets, power, masker, onset);
    for (size_t p = 0; p < ARRAY_PACKS; p++, x += channels) {
        /* Lasting sound is scaled by its level over some time, since a scale for each hop would lower its coherence. */
        const pack scale = 1 / (power[p] + 1e-14F), level = 8 / (7 * onsets->past[p] + onsets->power[p]);
        risen += pack_choose(onsets->power[p] > SPEECH_RISE * onsets->past[p], one, pack_of(0));
        hermitian_add_outer(cloud->sudden + p * size, channels, one, onset[p] * scale, x);
        if (onsets->hops % 2) /* the windows between add little to sound that lasts */
            continue;
        const pack_bits rings = onsets->power[p] > ABOVE_FLOOR * onsets->floor[p];
        hermitian_add_outer(cloud->covariance + p * size, channels, one, level, x);
        hermitian_add_outer(clouds->reverberant + p * size, channels, one,
                            pack_choose(rings, (1 - onset[p]) * level, pack_of(0)), x);
    }
    return pack_sum(risen);
}

void array_clouds_hear(struct array_clouds *clouds, size_t cloud, const float *samples, size_t frames,
                       const size_t *channel)
{
    struct onsets onsets = {0};
    float risen = 0;
    framer_restart(&clouds->spectra.framer, 0);
    while (framer_next(&clouds->spectra.framer, &samples, &frames)) {
        cpack x[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
        spectra_transform(&clouds->spectra, channel, clouds->channels, x);
        risen += add_hop(clouds, &clouds->each[cloud], &onsets, x);
    }
    clouds->speech_lead += risen > SPEECH_SHARE * (float)(onsets.hops * ARRAY_BINS) ? 1 : -1;
}

/* Speech fills the room between its onsets, and a steady sound does so all the time. */
void array_clouds_settle(struct array_clouds *clouds, double bandwidth_hz)
{
    const size_t size = ARRAY_PACKS * triangle(clouds->channels);
    clouds->bins = array_bins_under(bandwidth_hz + 2 * ARRAY_BIN_HZ); /* which the window's main lobe reaches */
    clouds->from_onsets = clouds->speech_lead > 0;
    if (!clouds->from_onsets)
        memset(clouds->reverberant, 0, size * sizeof(cpack));
    for (struct array_cloud *cloud = clouds->each; cloud < clouds->each + clouds->count; cloud++)
        if (clouds->from_onsets)
            cloud->covariance = cloud->sudden;
        else
            vector_add((float *)clouds->reverberant, 1, (const float *)cloud->covariance, 2 * PACK * size);
}

float complex covariance_at(const cpack *covariance, size_t channels, size_t bin, size_t i, size_t j)
{
    const cpack *element = covariance + bin / PACK * triangle(channels) + triangle(MAX(i, j)) + MIN(i, j);
    return CMPLXF(element->re[bin % PACK], i < j ? -element->im[bin % PACK] : element->im[bin % PACK]);
}

size_t covariance_keep(const cpack *covariance, size_t channels, uint32_t wanted, cpack *kept)
{
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        for (size_t i = 0; i < channels; i++)
            for (size_t j = 0; j <= i; j++, covariance++)
                if (wanted >> i & wanted >> j & 1)
                    *kept++ = *covariance;
    return (size_t)__builtin_popcount(wanted & ((1U << channels) - 1));
}

/* A channel's arrival, as far as it is known. */
struct arrival {
    float lead_m, sign;
};

/* Adds the coherence of channel i with channel j, as if the sound had reached j in the middle. Returns the most that
 * its sum could be. A bin that has had hardly a hop counts for less. */
static float add_coherence(const struct array_clouds *clouds, size_t cloud, size_t i, size_t j, size_t bins,
                           struct arrival arrival, float complex *spectrum)
{
    const cpack *covariance = clouds->each[cloud].covariance;
    const size_t channels = clouds->channels;
    const float turn = (float)(2 * M_PI * ARRAY_BIN_HZ / SPEED_OF_SOUND_M_S) * arrival.lead_m;
    const float complex step = cexpf(I * turn);
    float complex phase = arrival.sign * cexpf(I * turn * ARRAY_FIRST_BIN);
    float most = 1e-9F;
    for (size_t k = 0; k < bins; k++, phase *= step) {
        const float power = sqrtf(crealf(covariance_at(covariance, channels, k, i, i)) *
                                  crealf(covariance_at(covariance, channels, k, j, j)));
        const float scale = 1 / (power + 1 / (float)channels);
        spectrum[ARRAY_FIRST_BIN + k] += scale * covariance_at(covariance, channels, k, i, j) * phase;
        most += scale * power;
    }
    return most;
}

/* Returns the sum of the spectrum's bins at the arrival. */
static float find_arrival(const struct array_clouds *clouds, float complex *spectrum, struct arrival *arrival)
{
    float correlation[LAGS] = {0}, worth[2 * FURTHEST_LAG + 1];
    stft_add_inverse(clouds->correlator, spectrum, correlation);
    for (size_t lag = 0; lag < COUNT_OF(worth); lag++) {
        const float value = correlation[(LAGS + lag - FURTHEST_LAG) % LAGS];
        worth[lag] = larger(value, -INVERTED_WORTH * value);
    }
    const size_t best = 1 + vector_largest(worth + 1, COUNT_OF(worth) - 2);
    const float past = larger(smaller(vector_parabola_top(worth + best), 1), -1);
    const float peak = correlation[(LAGS + best - FURTHEST_LAG) % LAGS];
    *arrival = (struct arrival){(float)LAG_M * (FURTHEST_LAG - (float)best - past), peak < 0 ? -1 : 1};
    return fabsf(peak) * LAGS / 2;
}

float array_clouds_time_pair(const struct array_clouds *clouds, size_t cloud, size_t i, size_t j, size_t bins,
                             float *lead_m)
{
    float complex spectrum[LAGS / 2 + 1] = {0};
    struct arrival arrival = {0, 1};
    const float most = add_coherence(clouds, cloud, i, j, bins, arrival, spectrum);
    const float peak = find_arrival(clouds, spectrum, &arrival);
    *lead_m = arrival.lead_m;
    return peak / most;
}

/* A capsule in the shadow of its body is a poor one to start from, and the loudest is in no shadow. */
static size_t loudest_channel(const struct array_clouds *clouds, size_t cloud)
{
    float power[ARRAY_MOST_CHANNELS] = {0};
    for (size_t m = 0; m < clouds->channels; m++)
        for (size_t k = 0; k < clouds->bins; k++)
            power[m] += crealf(covariance_at(clouds->each[cloud].covariance, clouds->channels, k, m, m));
    return vector_largest(power, clouds->channels);
}

/* Each channel in turn is timed against all that have been timed already. */
static void time_cloud(struct array_clouds *clouds, size_t n)
{
    const size_t channels = clouds->channels, start = loudest_channel(clouds, n);
    struct arrival arrivals[ARRAY_MOST_CHANNELS];
    float peaks = 0, most = 0, mean_m = 0;
    arrivals[start] = (struct arrival){0, 1};
    for (size_t turn = 1; turn < TIMING_ROUNDS * channels; turn++) {
        const size_t i = (start + turn) % channels;
        float complex spectrum[LAGS / 2 + 1] = {0};
        if (turn == (TIMING_ROUNDS - 1) * channels)
            peaks = most = 0;
        for (size_t back = 1; back <= MIN(turn, channels - 1); back++) {
            const size_t j = (i + channels - back) % channels;
            most += add_coherence(clouds, n, i, j, clouds->bins, arrivals[j], spectrum);
        }
        peaks += find_arrival(clouds, spectrum, &arrivals[i]);
    }
    for (size_t m = 0; m < channels; m++)
        mean_m += arrivals[m].lead_m / (float)channels;
    for (size_t m = 0; m < channels; m++)
        clouds->each[n].lead_m[m] = arrivals[m].lead_m - mean_m;
    clouds->each[n].clarity = peaks / most;
}

void array_clouds_time(struct array_clouds *clouds, uint32_t channels)
{
    for (size_t n = 0; n < clouds->count; n++)
        covariance_keep(clouds->each[n].covariance, clouds->channels, channels, clouds->each[n].covariance);
    clouds->channels = covariance_keep(clouds->reverberant, clouds->channels, channels, clouds->reverberant);
    for (size_t n = 0; n < clouds->count; n++)
        time_cloud(clouds, n);
}
