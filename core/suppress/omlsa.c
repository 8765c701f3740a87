#include "core/suppress/omlsa.h"

#include "core/suppress/framing.h"
#include "core/vector.h"

/* MCRA's published settings. */
static const float POWER_SMOOTHING = 0.2F;    /* 1 - alpha_s */
static const size_t MINIMUM_ROWS = 125;       /* L */
static const float SPEECH_OVER_MINIMUM = 5;   /* delta */
static const float PRESENCE_SMOOTHING = 0.8F; /* 1 - alpha_p */
static const float AVERAGING = 0.05F;         /* 1 - alpha_d */

static const float STEADY_ROWS = 12;
static const float STEADY_RATIO = 3;

static const float MEMORY = 0.85F;       /* alpha of the decision-directed estimate */
static const float LEAST_SNR = 0.003F;   /* xi_min */
static const float ABSENT_GAIN = 0.1F;   /* G_min */
static const float SNR_SMOOTHING = 0.3F; /* 1 - beta */
static const size_t PRESENCE_REACH = 6;  /* in bins */
static const float ABSENT_SNR = 0.2F;    /* under this smoothed SNR, speech is thought absent, */
static const float PRESENT_SNR = 0.8F;   /* and over this one present */
static const float MOST_ABSENCE = 0.9F;  /* q_max */

struct omlsa omlsa_new(struct pool *pool, size_t bins)
{
    struct omlsa omlsa = {.bins = bins};
    float **arrays[] = {&omlsa.gain,        &omlsa.noise,        &omlsa.local,       &omlsa.smoothed,
                        &omlsa.minimum,     &omlsa.next_minimum, &omlsa.presence,    &omlsa.steady_rows,
                        &omlsa.last_speech, &omlsa.prior_snr,    &omlsa.smoothed_snr};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = POOL_NEW(pool, float, bins);
    return omlsa;
}

VECTORISED void smooth_over_bins(const float *values, size_t bins, size_t reach, float *smoothed)
{
    reach = MIN(reach, bins);
    const float unit = 1 / (float)((reach + 1) * (reach + 1));
    for (size_t k = 0; k < bins; k++)
        smoothed[k] = unit * (float)(reach + 1) * values[k];
    for (size_t step = 1; step <= reach; step++) {
        const float weight = unit * (float)(reach + 1 - step);
        vector_add(smoothed + step, weight, values, bins - step);
        vector_add(smoothed, weight, values + step, bins - step);
        vector_add(smoothed, weight, values, step); /* at the ends a bin stands in for its missing neighbour */
        vector_add(smoothed + bins - step, weight, values + bins - step, step);
    }
}

/* Sound may start in mid speech, whose minimum is no floor. So a bin has no noise until it has once held steady. */
static inline void count_steady_rows(struct omlsa *omlsa)
{
#pragma omp simd
    for (size_t k = 0; k < omlsa->bins; k++) {
        const float local = omlsa->local[k], smoothed = omlsa->smoothed[k], rows = omlsa->steady_rows[k];
        const float still = larger(local, smoothed) < STEADY_RATIO * smaller(local, smoothed) ? rows + 1 : 0;
        omlsa->steady_rows[k] = rows < STEADY_ROWS ? still : rows;
    }
}

/* A bin is averaged while its smoothed power stays near its recent minimum. */
VECTORISED static void track_noise(struct omlsa *omlsa, const float *power)
{
    smooth_over_bins(power, omlsa->bins, 1, omlsa->local);
    const float smoothing = larger(POWER_SMOOTHING, 1 / (float)++omlsa->rows);
    const bool settling = smoothing > POWER_SMOOTHING, renewing = omlsa->rows % MINIMUM_ROWS == 0;
    if (renewing)
        memcpy(omlsa->minimum, omlsa->next_minimum, omlsa->bins * sizeof(float));
    const float stale = settling ? INFINITY : 0, next_stale = settling || renewing ? INFINITY : 0;
    const float averaging = larger(AVERAGING, 2 / (float)(omlsa->rows + 1)); /* quicker at the start */
    count_steady_rows(omlsa);
#pragma omp simd
    for (size_t k = 0; k < omlsa->bins; k++) {
        const float smoothed = omlsa->smoothed[k] += smoothing * (omlsa->local[k] + LEAST_POWER - omlsa->smoothed[k]);
        const float minimum = omlsa->minimum[k] = smaller(omlsa->minimum[k] + stale, smoothed);
        omlsa->next_minimum[k] = smaller(omlsa->next_minimum[k] + next_stale, smoothed);
        const float speech = smoothed > SPEECH_OVER_MINIMUM * minimum ? 1 : 1e-6F;
        omlsa->presence[k] += PRESENCE_SMOOTHING * (speech - omlsa->presence[k]);
        const float absence = 1 - larger(omlsa->presence[k], speech); /* or an onset's first row would count */
        const float step = averaging * absence * (power[k] + LEAST_POWER - omlsa->noise[k]);
        omlsa->noise[k] = omlsa->steady_rows[k] < STEADY_ROWS ? 0 : omlsa->noise[k] + step;
    }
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

/* Held to 100 dB, which leaves the gain at 1 and all products finite. */
static inline float snr_of(float power, float noise)
{
    return power / (noise + LEAST_POWER + 1e-10F * power);
}

VECTORISED static void estimate_prior_snr(struct omlsa *omlsa, const float *power)
{
#pragma omp simd
    for (size_t k = 0; k < omlsa->bins; k++) {
        const float directed = MEMORY * omlsa->last_speech[k] + (1 - MEMORY) * larger(power[k] - omlsa->noise[k], 0);
        omlsa->prior_snr[k] = larger(snr_of(directed, omlsa->noise[k]), LEAST_SNR);
        omlsa->smoothed_snr[k] += SNR_SMOOTHING * (omlsa->prior_snr[k] - omlsa->smoothed_snr[k]);
    }
}

VECTORISED void omlsa_update(struct omlsa *omlsa, const float *power, bool muted)
{
    if (!muted)
        track_noise(omlsa, power);
    estimate_prior_snr(omlsa, power);
    smooth_over_bins(omlsa->smoothed_snr, omlsa->bins, PRESENCE_REACH, omlsa->local);
    const float per_log_snr = 1 / logf(PRESENT_SNR / ABSENT_SNR);
#pragma omp simd
    for (size_t k = 0; k < omlsa->bins; k++) {
        const float prior = omlsa->prior_snr[k], posterior = snr_of(power[k], omlsa->noise[k]);
        const float v = prior / (1 + prior) * posterior;
        const float present_gain = smaller(lsa_gain(prior, posterior), 1);
        const float absence = smaller(larger(per_log_snr * quick_log(PRESENT_SNR / omlsa->local[k]), 0), MOST_ABSENCE);
        const float presence = 1 / (1 + absence / (1 - absence) * (1 + prior) * quick_exp(-smaller(v, 30)));
        omlsa->gain[k] = ABSENT_GAIN * quick_exp(presence * quick_log(present_gain / ABSENT_GAIN));
        omlsa->last_speech[k] = present_gain * present_gain * power[k];
    }
}
