#include "core/array/delays.h"

#include "core/array/response.h"
#include "core/vector.h"

#include <math.h>

enum { MOST_REACH = 128, ROUNDS = 3 };

#define LAG_STEP_S (DELAY_LONGEST_S / MOST_REACH)

/* A bin that has had fewer hops than this counts for less. */
#define FEW_HOPS 1.F

static double lag_s(const struct correlator *correlator, double lag)
{
    return (lag - (double)(correlator->waves.rows - 1) / 2) * LAG_STEP_S;
}

bool correlator_create(struct pool *pool, double longest_s, struct correlator *correlator, struct error *err)
{
    const size_t reach = (size_t)fmin(longest_s / LAG_STEP_S + 2, MOST_REACH);
    correlator->waves = matrix_new(pool, 2 * reach + 1, 2 * ARRAY_BINS);
    if (!pool_ok(pool, err))
        return false;
    for (size_t lag = 0; lag < correlator->waves.rows; lag++) {
        float *row = matrix_row(correlator->waves, lag);
        response_of_delay(lag_s(correlator, (double)lag), row, row + ARRAY_BINS);
    }
    return true;
}

/* The delay whose response is most like a spectrum of real and then imaginary parts, and their inner product. */
VECTORISED static float best_delay(const struct correlator *correlator, const float *spectrum, float *delay_s)
{
    const size_t lags = correlator->waves.rows;
    float sums[2 * MOST_REACH + 1] = {0};
    for (size_t lag = 0; lag < lags; lag++)
        sums[lag] = vector_dot(matrix_row(correlator->waves, lag), spectrum, 2 * ARRAY_BINS);
    const size_t best = 1 + vector_largest(sums + 1, lags - 2);
    const float bend = 2 * sums[best] - sums[best - 1] - sums[best + 1];
    const float past = bend > 0 ? larger(smaller((sums[best + 1] - sums[best - 1]) / (2 * bend), 1), -1) : 0;
    *delay_s = (float)lag_s(correlator, (double)best + past);
    return sums[best];
}

/* Adds the coherence of channel i with channel j, delayed by so much. Returns the most that its sum could be. */
VECTORISED static float add_coherence(struct cross_spectra cross, size_t i, size_t j, size_t bins, double delay_s,
                                      float *sum)
{
    const float *re = cross_re(cross, MAX(i, j), MIN(i, j)), *im = cross_im(cross, MAX(i, j), MIN(i, j));
    const float *own = cross_re(cross, i, i), *other = cross_re(cross, j, j);
    const float sign = i > j ? 1 : -1, few = FEW_HOPS / (float)cross.channels;
    float turn_re[ARRAY_BINS], turn_im[ARRAY_BINS], most = 1e-9F;
    response_of_delay(delay_s, turn_re, turn_im);
    for (size_t k = 0; k < bins; k++) {
        const float power = sqrtf(own[k] * other[k]), scale = 1 / (power + few);
        sum[k] += scale * (re[k] * turn_re[k] - sign * im[k] * turn_im[k]);
        sum[ARRAY_BINS + k] += scale * (re[k] * turn_im[k] + sign * im[k] * turn_re[k]);
        most += scale * power;
    }
    return most;
}

float delay_of_pair(const struct correlator *correlator, struct cross_spectra cross, size_t i, size_t j, size_t bins,
                    float *delay_s)
{
    float coherence[2 * ARRAY_BINS] = {0};
    const float most = add_coherence(cross, i, j, bins, 0, coherence);
    return best_delay(correlator, coherence, delay_s) / most;
}

/* Each channel in turn is timed against all that have a delay already, starting from one of them. */
static struct cloud_delays delays_from(const struct correlator *correlator, struct cross_spectra cross, size_t bins,
                                       size_t start)
{
    const size_t channels = cross.channels;
    struct cloud_delays delays = {0};
    float peaks = 0, most = 0;
    for (size_t turn = 1; turn < ROUNDS * channels; turn++) {
        const size_t i = (start + turn) % channels;
        float coherence[2 * ARRAY_BINS] = {0};
        if (turn == (ROUNDS - 1) * channels)
            peaks = most = 0;
        for (size_t back = 1; back <= MIN(turn, channels - 1); back++) {
            const size_t j = (i + channels - back) % channels;
            most += add_coherence(cross, i, j, bins, delays.delay_s[j], coherence);
        }
        peaks += best_delay(correlator, coherence, &delays.delay_s[i]);
    }
    const float mean_s = vector_sum(delays.delay_s, channels) / (float)channels;
    for (size_t m = 0; m < channels; m++)
        delays.delay_s[m] -= mean_s;
    delays.clarity = peaks / most;
    return delays;
}

struct cloud_delays delays_of_cloud(const struct correlator *correlator, struct cross_spectra cross, size_t bins)
{
    /* A capsule in the shadow of its body is a poor start, and the loudest is in no shadow. */
    float power[ARRAY_MOST_CHANNELS];
    for (size_t m = 0; m < cross.channels; m++)
        power[m] = vector_sum(cross_re(cross, m, m), bins);
    return delays_from(correlator, cross, bins, vector_largest(power, cross.channels));
}
