#include "core/array/wiring.h"

#include "core/vector.h"

#include <math.h>

/* Set by hand, above what simulated rooms gave with the channels in order. A verdict takes one clear direction, in
 * many bins that have more than a few votes. */
#define LEAST_CLARITY 0.76F
#define LEAST_BINS 20.F
#define FEW_VOTES 2.F
#define MOST_DELAY_MISFIT 0.035
enum { GAIN_BINS = 24 };
#define MOST_GAIN_DB 0.3
#define MOST_SHADOW_DB_PER_S 1500.0 /* the larger the device, the less surely the model knows its shadows */
#define BETTER_SORTED 2.5F

bool wiring_create(struct pool *pool, const struct array_model *model, struct wiring *wiring, struct error *err)
{
    wiring->cross = cross_new(pool, model->channels);
    return correlator_create(pool, 1.5 * model->header->aperture_s, &wiring->correlator, err);
}

/* The response that the votes really have, by one step of the power method from the expected a: the sum of x (x' a). */
VECTORISED static void measure_response(const struct ballot *ballot, struct direction direction,
                                        struct channel_spectra *raw)
{
    const size_t channels = ballot->model->channels;
    struct channel_spectra expected, white;
    response_white(ballot->model, direction, &expected);
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        float sums[ARRAY_MOST_CHANNELS][2][BALLOT_PACK];
        memset(sums, 0, channels * sizeof sums[0]);
        for (size_t seat = ballot->first_seat[k]; seat < ballot->first_seat[k + 1]; seat += BALLOT_PACK) {
            float re[BALLOT_PACK], im[BALLOT_PACK];
            ballot_project(ballot, k, seat, &expected, re, im);
            const float *x = ballot->x + seat * 2 * channels, *weight = ballot->weight + seat;
            for (size_t m = 0; m < channels; m++, x += 2 * BALLOT_PACK)
#pragma omp simd
                for (size_t i = 0; i < BALLOT_PACK; i++) {
                    sums[m][0][i] += weight[i] * (x[i] * re[i] + x[BALLOT_PACK + i] * im[i]);
                    sums[m][1][i] += weight[i] * (x[BALLOT_PACK + i] * re[i] - x[i] * im[i]);
                }
        }
        for (size_t m = 0; m < channels; m++) {
            white.re[m][k] = vector_sum(sums[m][0], BALLOT_PACK);
            white.im[m][k] = vector_sum(sums[m][1], BALLOT_PACK);
        }
    }
    cross_unwhiten(ballot->model->whitener, &white, raw);
}

/* The root mean square by which these delays miss those of the nearest direction, as a share of the aperture. */
static double delay_misfit(const struct array_model *model, const float *delays_s)
{
    const size_t channels = model->channels;
    const float *centre = matrix_row(model->delays_s, ARRAY_CENTRE);
    float heard[ARRAY_MOST_CHANNELS], along[ARRAY_MOST_CHANNELS], most = 0;
    vector_subtract(heard, delays_s, centre, channels);
    for (size_t node = 0; node < ARRAY_NODES; node++) {
        vector_subtract(along, matrix_row(model->delays_s, node), centre, channels);
        const float shared = vector_dot(along, heard, channels), length = vector_dot(along, along, channels);
        const float spread = smaller(larger(shared / (length + 1e-20F), 0), 1.2F);
        most = larger(most, spread * (2 * shared - spread * length));
    }
    return sqrt(fmax(vector_dot(heard, heard, channels) - most, 0) / (double)channels) / model->header->aperture_s;
}

/* Whether the channels' levels fit the capsules' gains much better in another order. weight is each bin's. */
static bool gains_are_exchanged(const struct array_model *model, const struct channel_spectra *heard,
                                const struct channel_spectra *expected, const float *weight)
{
    const size_t channels = model->channels;
    float heard_db[ARRAY_MOST_CHANNELS], own_db[ARRAY_MOST_CHANNELS], mean_db = 0;
    for (size_t m = 0; m < channels; m++) {
        float level = 1e-9F, due = 1e-9F;
        for (size_t k = 0; k < GAIN_BINS; k++) {
            level += weight[k] * sqrtf(heard->re[m][k] * heard->re[m][k] + heard->im[m][k] * heard->im[m][k]);
            due += weight[k] * sqrtf(expected->re[m][k] * expected->re[m][k] + expected->im[m][k] * expected->im[m][k]);
        }
        own_db[m] = 10 * log10f(array_model_gain(model, m));
        heard_db[m] = 20 * log10f(level / due);
        mean_db += heard_db[m] / (float)channels;
    }
    for (size_t m = 0; m < channels; m++)
        heard_db[m] += own_db[m] - mean_db;
    const float misfit_db = sqrtf(vector_squared_distance(heard_db, own_db, channels) / (float)channels);
    vector_sort(heard_db, channels);
    vector_sort(own_db, channels);
    const float sorted_db = sqrtf(vector_squared_distance(heard_db, own_db, channels) / (float)channels);
    return misfit_db > MOST_GAIN_DB + MOST_SHADOW_DB_PER_S * model->header->aperture_s &&
           misfit_db > BETTER_SORTED * sorted_db;
}

enum wiring_verdict wiring_judge(struct wiring *wiring, const struct sources *sources, bool alone)
{
    const struct array_model *model = sources->ballot->model;
    const struct direction direction = sources->list->readings[0].summit.direction;
    struct channel_spectra heard, expected;
    float weight[ARRAY_BINS];
    measure_response(sources->ballot, direction, &heard);
    spectra_normalise(&heard, model->channels, weight);
    for (size_t k = 0; k < ARRAY_BINS; k++)
        weight[k] = sqrtf(weight[k]);
    cross_clear(wiring->cross);
    cross_add(wiring->cross, &heard, weight);
    const struct cloud_delays delays = delays_of_cloud(&wiring->correlator, wiring->cross, ARRAY_BINS);
    for (size_t k = 0; k < ARRAY_BINS; k++)
        weight[k] /= weight[k] + FEW_VOTES;
    if (delays.clarity < LEAST_CLARITY || vector_sum(weight, ARRAY_BINS) < LEAST_BINS)
        return WIRING_UNTOLD;
    if (delay_misfit(model, delays.delay_s) > MOST_DELAY_MISFIT)
        return WIRING_WRONG;
    if (!alone || vector_sum(weight, GAIN_BINS) < GAIN_BINS / 2.F)
        return WIRING_UNTOLD;
    response_raw(model, direction, &expected);
    spectra_normalise(&expected, model->channels, NULL);
    return gains_are_exchanged(model, &heard, &expected, weight) ? WIRING_WRONG : WIRING_RIGHT;
}
