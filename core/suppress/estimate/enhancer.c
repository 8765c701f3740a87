#include "core/suppress/estimate/enhancer.h"

#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

static const size_t BAND_QUALITY = 24;
static const float COMPRESSION = 0.35F; /* near that of hearing */

struct enhancer *enhancer_create(int rate_hz, enum noise_tuning tuning, struct error *err)
{
    struct enhancer *enhancer = NEW(struct enhancer, 1, err);
    if (!enhancer)
        return NULL;
    enhancer->framing = framing_for(rate_hz);
    bands_init(&enhancer->bands, enhancer->framing.model_bins, BAND_QUALITY);
    for (size_t b = 0; b < enhancer->bands.count; b++)
        enhancer->band_weight[b] = sqrtf(enhancer->bands.width[b]);
    const size_t bins = enhancer->framing.bins;
    struct pool *pool = &enhancer->pool;
    enhancer->noise = noise_new(pool, bins, tuning);
    enhancer->omlsa = omlsa_new(pool, bins);
    enhancer->power = POOL_NEW(pool, float, bins);
    enhancer->speech = POOL_NEW(pool, float, bins);
    enhancer->transient = POOL_NEW(pool, float, bins);
    enhancer->spectrum = POOL_NEW(pool, float complex, bins);
    enhancer->stft = pool_ok(pool, err) ? framing_stft(enhancer->framing.window, err) : NULL;
    if (enhancer->stft)
        return enhancer;
    enhancer_destroy(enhancer);
    return NULL;
}

void enhancer_destroy(struct enhancer *enhancer)
{
    if (!enhancer)
        return;
    stft_destroy(enhancer->stft);
    pool_release(&enhancer->pool);
    free(enhancer);
}

static inline float raised(float base, float exponent)
{
    return quick_exp(exponent * quick_log(base + 1e-30F));
}

VECTORISED void enhancer_loudness(const struct enhancer *enhancer, const float *power, float *loudness)
{
    bands_pool(&enhancer->bands, power, loudness);
    for (size_t b = 0; b < enhancer->bands.count; b++)
        loudness[b] = enhancer->band_weight[b] * raised(loudness[b] + LEAST_POWER, COMPRESSION);
}

VECTORISED void enhancer_power(const struct enhancer *enhancer, const float *loudness, float *power)
{
    float per_band[MODEL_BINS];
    for (size_t b = 0; b < enhancer->bands.count; b++)
        per_band[b] = raised(loudness[b] / enhancer->band_weight[b] + 1e-7F, 1 / COMPRESSION);
    bands_spread(&enhancer->bands, per_band, power);
}

float loudness_without(float loudness, float other)
{
    return loudness > other ? loudness * raised(larger(1 - raised(other / loudness, 1 / COMPRESSION), 0), COMPRESSION)
                            : 0;
}

void enhancer_listen(struct enhancer *enhancer, const float *window)
{
    stft_power(enhancer->stft, window, enhancer->power);
    noise_update(&enhancer->noise, enhancer->power);
}

void enhancer_row(const struct enhancer *enhancer, float *observed, float *stationary)
{
    enhancer_loudness(enhancer, enhancer->power, observed);
    enhancer_loudness(enhancer, enhancer->noise.power, stationary);
    vector_scale(stationary, STATIONARY_SHARE, enhancer->bands.count);
}

static float treble_power(const struct enhancer *enhancer, const float *loudness)
{
    const size_t end = enhancer->framing.model_bins;
    float power[MODEL_BINS];
    enhancer_power(enhancer, loudness, power);
    return vector_sum(power + end - end / 4, end / 4);
}

float enhancer_treble_share(const struct enhancer *enhancer, const struct fit *fit, size_t row)
{
    if (enhancer->framing.bins == enhancer->framing.model_bins)
        return 0;
    const float transient = treble_power(enhancer, matrix_row(fit->transient, row));
    return transient / (transient + treble_power(enhancer, matrix_row(fit->speech, row)) +
                        treble_power(enhancer, matrix_row(fit->stationary, row)));
}

static void set_models(struct enhancer *enhancer, const struct fit *fit, size_t row, float treble_share)
{
    enhancer_power(enhancer, matrix_row(fit->speech, row), enhancer->speech);
    enhancer_power(enhancer, matrix_row(fit->transient, row), enhancer->transient);
    for (size_t k = enhancer->framing.model_bins; k < enhancer->framing.bins; k++) {
        const float excess = larger(enhancer->power[k] - enhancer->noise.power[k], 0);
        enhancer->transient[k] = treble_share * excess;
        enhancer->speech[k] = (1 - treble_share) * excess;
    }
}

void enhancer_apply(struct enhancer *enhancer, const float *window, const struct fit *fit, size_t row,
                    float treble_share, float *sum)
{
    const size_t bins = enhancer->framing.bins;
    stft_power(enhancer->stft, window, enhancer->power);
    if (fit)
        set_models(enhancer, fit, row, treble_share);
    else
        memset(enhancer->transient, 0, bins * sizeof(float));
    omlsa_update(&enhancer->omlsa,
                 (struct omlsa_row){enhancer->power, enhancer->noise.power, enhancer->transient, enhancer->speech});
    const float complex *spectrum = stft_forward(enhancer->stft, window);
    for (size_t k = 0; k < bins; k++)
        enhancer->spectrum[k] = enhancer->omlsa.gain[k] * spectrum[k];
    stft_add_inverse(enhancer->stft, enhancer->spectrum, sum);
}

float enhancer_limit(struct enhancer *enhancer, float enhanced, float original)
{
    enhancer->unbounded |= fabsf(original) > 1;
    const float knee = larger(fabsf(original), 0.9F), excess = fabsf(enhanced) - knee;
    if (excess <= 0 || enhancer->unbounded)
        return enhanced;
    const float room = larger(0.99F - knee, 0);
    return copysignf(knee + room * excess / (room + excess), enhanced);
}
