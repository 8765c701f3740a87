#include "core/suppress/estimate/enhancer.h"

#include "core/suppress/estimate/omlsa.h"
#include "core/vector.h"

#include <stdlib.h>

static const float OFFSET_ROWS = 500;   /* over which a constant offset is averaged */
static const size_t VOICE_BANDS = 8;    /* in which a voice has its pitch */
static const float TRACE = 1.0F;        /* relative to the transient */
static const float SPOKEN_SHARE = 0.4F; /* of a row's energy; */
static const size_t WORD_ROWS = 4;      /* so many such rows end a pause, */
static const size_t PAUSE_ROWS = 25;    /* and so many others begin one */
static const float SURE_SHARE = 0.01F;  /* a share this near to all or nothing is taken for that */

struct enhancer {
    struct framing framing;
    struct bands bands;
    struct stft *stft;
    bool classical, transients_only;
    float left_over;    /* of what is removed */
    struct omlsa omlsa; /* for the treble, or for all bins if classical */
    float offset, offset_rows;
    size_t spoken_rows, paused_rows; /* in turn, up to now */
    float *power, *gain;
    float complex *spectrum;
    bool unbounded; /* the input has passed full scale, as floats can */
    struct pool pool;
};

struct enhancer *enhancer_create(int rate_hz, struct suppress_settings settings, struct error *err)
{
    struct enhancer *enhancer = NEW(struct enhancer, 1, err);
    if (!enhancer)
        return NULL;
    const struct framing framing = enhancer->framing = framing_for(rate_hz);
    bands_init(&enhancer->bands);
    enhancer->classical = settings.method == SUPPRESS_STATIONARY_ONLY;
    enhancer_set(enhancer, settings);
    enhancer->paused_rows = PAUSE_ROWS;
    struct pool *pool = &enhancer->pool;
    enhancer->omlsa = omlsa_new(pool, framing.bins - (enhancer->classical ? 0 : framing.model_bins));
    enhancer->power = POOL_NEW(pool, float, MAX(framing.bins, BAND_BINS));
    enhancer->gain = POOL_NEW(pool, float, MAX(framing.bins, BAND_BINS));
    enhancer->spectrum = POOL_NEW(pool, float complex, framing.bins);
    enhancer->stft = pool_ok(pool, err) ? framing_stft(framing.window, err) : NULL;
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

void enhancer_set(struct enhancer *enhancer, struct suppress_settings settings)
{
    enhancer->transients_only = settings.transients_only;
    enhancer->left_over = powf(10, -larger(settings.depth_db, 0) / 20);
}

static inline float gain_of(float share)
{
    return smaller(larger((share - SURE_SHARE) / (1 - 2 * SURE_SHARE), 0), 1);
}

/* The network does not hear the treble, and a sibilant may lie almost wholly there. So the treble follows the top
 * bands only where a transient is in them, and its steady noise is left to OM-LSA. */
VECTORISED static void set_gains(struct enhancer *enhancer, const struct shares *shares)
{
    float per_band[BANDS];
    for (size_t b = 0; b < BANDS; b++)
        per_band[b] = gain_of(enhancer->transients_only ? 1 - shares->transient[b] : shares->speech[b]);
    bands_spread(&enhancer->bands, per_band, enhancer->gain);
    for (size_t k = 0; k < LOWEST_BIN; k++) /* the thump of a breath stays with its voice */
        enhancer->gain[k] = per_band[vector_largest(per_band, VOICE_BANDS)];
    const float treble = gain_of(1 - shares->treble);
    for (size_t k = BAND_BINS; k < enhancer->framing.bins; k++)
        enhancer->gain[k] = treble * (enhancer->transients_only ? 1 : enhancer->omlsa.gain[k - BAND_BINS]);
}

/* In a pause, what the gains leave of a transient is only its trace, and goes too. A word that starts under the
 * transient leaves more. */
VECTORISED static void remove_trace(struct enhancer *enhancer, const struct shares *shares)
{
    float power[BANDS], total = LEAST_POWER, speech = LEAST_POWER, transient = 0;
    bands_pool(&enhancer->bands, enhancer->power, power);
    for (size_t b = 0; b < BANDS; b++) {
        const float energy = enhancer->bands.width[b] * power[b];
        total += energy;
        speech += shares->speech[b] * shares->speech[b] * energy;
        transient += shares->transient[b] * energy;
    }
    enhancer->spoken_rows = speech > SPOKEN_SHARE * total ? enhancer->spoken_rows + 1 : 0;
    enhancer->paused_rows = enhancer->spoken_rows >= WORD_ROWS ? 0 : enhancer->paused_rows + 1;
    const float ratio = TRACE * transient / (speech + 1e-9F * total);
    if (enhancer->paused_rows > PAUSE_ROWS)
        vector_scale(enhancer->gain, 1 / (1 + ratio * ratio), enhancer->framing.bins);
}

/* A constant offset passes as it is, or the changing gains would make a sound of it. Under a Hann window it lies in the
 * two lowest bins, as 1 and -1/2. A mute may bring another offset, or none. */
static void restore_offset(struct enhancer *enhancer, const float complex *spectrum, const float *gain, bool muted)
{
    if (muted) {
        memcpy(enhancer->spectrum, spectrum, LOWEST_BIN * sizeof *spectrum);
        return;
    }
    enhancer->offset_rows = smaller(enhancer->offset_rows + 1, OFFSET_ROWS);
    enhancer->offset += (crealf(spectrum[0]) + LEAST_POWER - enhancer->offset) / enhancer->offset_rows;
    enhancer->spectrum[0] += (1 - gain[0]) * enhancer->offset;
    enhancer->spectrum[1] -= (1 - gain[1]) * enhancer->offset / 2;
}

VECTORISED void enhancer_apply(struct enhancer *enhancer, const float *window, const struct shares *shares, float *sum)
{
    const size_t bins = enhancer->framing.bins;
    const bool muted = framing_is_muted(&enhancer->framing, window);
    const float complex *spectrum = stft_forward(enhancer->stft, window);
    for (size_t k = 0; k < bins; k++)
        enhancer->power[k] = squared_magnitude(spectrum[k]);
    if (enhancer->omlsa.bins)
        omlsa_update(&enhancer->omlsa, enhancer->power + bins - enhancer->omlsa.bins, muted);
    if (!enhancer->classical)
        set_gains(enhancer, shares);
    if (!enhancer->classical && !enhancer->transients_only)
        remove_trace(enhancer, shares);
    const float *gain = enhancer->classical ? enhancer->omlsa.gain : enhancer->gain;
    for (size_t k = 0; k < bins; k++)
        enhancer->spectrum[k] = gain[k] * spectrum[k];
    restore_offset(enhancer, spectrum, gain, muted);
    stft_add_inverse(enhancer->stft, enhancer->spectrum, sum);
}

static float limit(float enhanced, float original)
{
    const float knee = larger(fabsf(original), 0.9F), excess = fabsf(enhanced) - knee, room = larger(0.99F - knee, 0);
    return excess > 0 ? copysignf(knee + room * excess / (room + excess), enhanced) : enhanced;
}

void enhancer_finish(struct enhancer *enhancer, const float *sum, const float *original, size_t frames, float *output)
{
    for (size_t n = 0; n < frames; n++) {
        const float mixed = original[n] + (1 - enhancer->left_over) * (sum[n] - original[n]);
        enhancer->unbounded |= fabsf(original[n]) > 1;
        output[n] = enhancer->unbounded ? mixed : limit(mixed, original[n]);
    }
}
