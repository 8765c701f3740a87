#include "core/suppress/estimate/omlsa.h"

#include "core/suppress/estimate/noise.h"
#include "core/vector.h"

#include <math.h>

static const float MEMORY = 0.85F;       /* alpha of the decision-directed estimate */
static const float LEAST_SNR = 0.003F;   /* xi_min */
static const float ABSENT_GAIN = 0.1F;   /* G_min */
static const float SNR_SMOOTHING = 0.3F; /* 1 - beta */
static const size_t PRESENCE_REACH = 6;  /* in bins */
static const float ABSENT_SNR = 0.2F;    /* under this smoothed SNR, speech is thought absent, */
static const float PRESENT_SNR = 0.8F;   /* and over this one present */
static const float MOST_ABSENCE = 0.9F;  /* q_max */
static const float MODEL_TRUST = 30;     /* the model leads until the transient is this many times under the rest */

struct omlsa omlsa_new(struct pool *pool, size_t bins)
{
    struct omlsa omlsa = {.bins = bins};
    float **arrays[] = {&omlsa.gain, &omlsa.last_speech, &omlsa.prior_snr, &omlsa.smoothed_snr, &omlsa.local_snr};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(pool, float, bins);
    return omlsa;
}

/* exp(E1(v)) tends to 1 + e^-v / v for large v and to e^-0.5772 / v for small v; the fraction joins the two. */
static inline float squared_lsa_factor(float v)
{
    return 1 + quick_exp(-smaller(v, 30)) * (0.5615F + 0.62F * v) / (v * (1 + 0.7F * v));
}

float lsa_gain(float prior_snr, float posterior_snr)
{
    const float wiener = prior_snr / (1 + prior_snr);
    return wiener * sqrtf(squared_lsa_factor(larger(wiener * posterior_snr, 1e-9F)));
}

/* The decision-directed estimate follows the speech through stationary noise, but a transient would mislead it. */
VECTORISED static void estimate_prior_snr(struct omlsa *omlsa, struct omlsa_row row)
{
#pragma omp simd
    for (size_t k = 0; k < omlsa->bins; k++) {
        const float noise = row.stationary[k] + row.transient[k] + LEAST_POWER;
        const float directed = MEMORY * omlsa->last_speech[k] + (1 - MEMORY) * larger(row.observed[k] - noise, 0);
        const float claim = MODEL_TRUST * row.transient[k];
        const float trust = claim / (claim + row.speech[k] + row.stationary[k] + LEAST_POWER);
        omlsa->prior_snr[k] = larger((directed + trust * (row.speech[k] - directed)) / noise, LEAST_SNR);
        omlsa->smoothed_snr[k] += SNR_SMOOTHING * (omlsa->prior_snr[k] - omlsa->smoothed_snr[k]);
    }
}

VECTORISED void omlsa_update(struct omlsa *omlsa, struct omlsa_row row)
{
    estimate_prior_snr(omlsa, row);
    smooth_over_bins(omlsa->smoothed_snr, omlsa->bins, PRESENCE_REACH, omlsa->local_snr);
    const float per_log_snr = 1 / logf(PRESENT_SNR / ABSENT_SNR);
#pragma omp simd
    for (size_t k = 0; k < omlsa->bins; k++) {
        const float noise = row.stationary[k] + row.transient[k] + LEAST_POWER;
        const float prior = omlsa->prior_snr[k], posterior = row.observed[k] / noise;
        const float v = prior / (1 + prior) * posterior;
        const float present_gain = smaller(lsa_gain(prior, posterior), 1);
        const float absence =
            smaller(larger(per_log_snr * quick_log(PRESENT_SNR / omlsa->local_snr[k]), 0), MOST_ABSENCE);
        const float presence = 1 / (1 + absence / (1 - absence) * (1 + prior) * quick_exp(-smaller(v, 30)));
        /* A transient is brought down to where the stationary noise is left, not just by as much. */
        const float absent_gain = ABSENT_GAIN * sqrtf((row.stationary[k] + LEAST_POWER) / noise);
        omlsa->gain[k] = absent_gain * quick_exp(presence * quick_log(present_gain / absent_gain));
        omlsa->last_speech[k] = present_gain * present_gain * row.observed[k];
    }
}
