/* The suppressor's own features of a scene, and the right answers, for scenes.py to call. */
#include "core/suppress/estimate/features.h"
#include "core/suppress/framing.h"

#include <string.h>

/* Per band, the mean products of the mixture's spectrum X, its wanted part S, and all but its transients, K. */
struct truth {
    float xs[BANDS], ss[BANDS], xk[BANDS], kk[BANDS];
};

static void pool_product(const struct bands *bands, const float complex *a, const float complex *b, float *per_band)
{
    float product[BAND_BINS];
    for (size_t k = 0; k < BAND_BINS; k++)
        product[k] = crealf(a[k]) * crealf(b[k]) + cimagf(a[k]) * cimagf(b[k]);
    bands_pool(bands, product, per_band);
}

/* The sounds are at 16 kHz, and reach ROWS_AHEAD rows further. Only every stride-th row gets a truth. */
bool rows_describe(const float *mixture, const float *wanted, const float *kept, int rows, int stride,
                   struct band_features *features, struct truth *truths);

/* Each row's power per band. */
bool rows_measure(const float *sound, int rows, float (*powers)[BANDS]);

void rows_widths(float *widths);

bool rows_describe(const float *mixture, const float *wanted, const float *kept, int rows, int stride,
                   struct band_features *features, struct truth *truths)
{
    const struct framing framing = framing_for(16000);
    struct error err;
    struct stft *stft = framing_stft(framing.window, &err);
    if (!stft)
        return false;
    struct feature_meter meter;
    feature_meter_init(&meter);
    for (int row = 0; row < rows + ROWS_AHEAD; row++) {
        const size_t start = (size_t)row * framing.hop;
        float complex x[BAND_BINS];
        memcpy(x, stft_forward(stft, mixture + start), sizeof x);
        feature_meter_hear(&meter, x, BAND_BINS, framing_is_muted(&framing, mixture + start),
                           &features[row < ROWS_AHEAD ? 0 : row - ROWS_AHEAD]);
        if (row >= rows || row % stride)
            continue;
        struct truth *truth = &truths[row / stride];
        const float complex *part = stft_forward(stft, wanted + start);
        pool_product(&meter.bands, x, part, truth->xs);
        pool_product(&meter.bands, part, part, truth->ss);
        part = stft_forward(stft, kept + start);
        pool_product(&meter.bands, x, part, truth->xk);
        pool_product(&meter.bands, part, part, truth->kk);
    }
    stft_destroy(stft);
    return true;
}

bool rows_measure(const float *sound, int rows, float (*powers)[BANDS])
{
    const struct framing framing = framing_for(16000);
    struct error err;
    struct stft *stft = framing_stft(framing.window, &err);
    struct bands bands;
    bands_init(&bands);
    for (int row = 0; stft && row < rows; row++) {
        const float complex *spectrum = stft_forward(stft, sound + (size_t)row * framing.hop);
        pool_product(&bands, spectrum, spectrum, powers[row]);
    }
    const bool measured = stft;
    stft_destroy(stft);
    return measured;
}

void rows_widths(float *widths)
{
    struct bands bands;
    bands_init(&bands);
    memcpy(widths, bands.width, sizeof bands.width);
}
