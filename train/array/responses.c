/* A cloud's covariance is C = a a' + R, for its response a and the room's R, so a is the main eigenvector of C R^-1.
 * One cloud is too noisy to give that. So the model's response takes one step of the power method at each cloud, the
 * results are smoothed over frequency and direction into the next model, and that is repeated. */
#include "train/array/responses.h"

#include "core/angle.h"
#include "core/dense.h"

#include <stdlib.h>

enum { POWER_METHOD_STEPS = 4, BAND_BINS = 12, BANDS = ARRAY_BINS / BAND_BINS, SMOOTHING_REACH = 8 };

#define ROOM_LOADING 0.004F
#define SMOOTHING_BINS 2.0
#define ERROR_SHARE 0.15 /* of a cloud's roughness from bin to bin, which smoothing leaves in it */
/* Speech has few onsets in each bin, and its talker moves, so most of its error is shared by neighbouring bins. */
#define SPEECH_ERROR_SHARE 2.0
#define PRIOR_HOPS 0.5F /* a bin that has had fewer keeps the model's response */
#define MEASURED_DIFFUSE_SHARE 0.5F

/* The priors among which each band chooses: the variance of the first harmonics, over that of one cloud's error, and
 * the factor by which it falls with each order. */
static const double VARIANCES[] = {0.003, 0.03, 0.3, 3, 30, 300}, DECAYS[] = {0.1, 0.4, 0.75};

enum { PRIORS = COUNT_OF(VARIANCES) * COUNT_OF(DECAYS), HARMONICS = ARRAY_MOST_HARMONICS };

/* Ridge regression under one prior. */
struct ridge {
    double inverse[HARMONICS][HARMONICS];
    double log_determinant; /* of the posterior's precision over the prior's */
};

struct response_fit {
    const struct sighting *sightings;
    size_t count;
    struct array_model *model;
    struct steering *steering;
    double total_weight, error_share, roughness[BANDS];
    cpack room[ARRAY_PACKS * ARRAY_MOST_CHANNELS * (ARRAY_MOST_CHANNELS + 1) / 2]; /* Cholesky's factor of R */
    double gram[HARMONICS][HARMONICS];                              /* of the harmonics, over the sightings */
    float complex sums[ARRAY_MOST_CHANNELS][HARMONICS][ARRAY_BINS]; /* of their remainders times their harmonics */
    struct ridge ridges[PRIORS];
};

static float squared_magnitude(float complex value)
{
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

static float weight_of(const struct sighting *sighting)
{
    return sighting->weight * sighting->trust;
}

/* The clouds say nothing of z, unless by the chance of who stood where. */
static void level_harmonics(const struct sighting *sighting, float *values)
{
    array_harmonics(sighting->s, ARRAY_MOST_ORDERS, values, NULL, NULL);
    values[1] = 0;
}

VECTORISED static void smooth_over_bins(float complex *values)
{
    float padded[2 * (ARRAY_BINS + 2 * SMOOTHING_REACH)] = {0};
    memcpy(padded + 2 * SMOOTHING_REACH, values, ARRAY_BINS * sizeof *values);
    memset(values, 0, ARRAY_BINS * sizeof *values);
    for (int offset = -SMOOTHING_REACH; offset <= SMOOTHING_REACH; offset++)
        vector_add((float *)values, quick_exp((float)(-0.5 * offset * offset / (SMOOTHING_BINS * SMOOTHING_BINS))),
                   padded + 2 * (SMOOTHING_REACH + offset), 2 * ARRAY_BINS);
}

/* exp(-i k lead) at each bin. */
static void undo_lead(const struct geometry *geometry, size_t channel, const float s[3], float complex *values)
{
    const double turn = -2 * M_PI * ARRAY_BIN_HZ / SPEED_OF_SOUND_M_S * geometry_lead_m(geometry, channel, s);
    const float complex step = cexpf(I * (float)turn);
    float complex phase = cexpf(I * (float)(turn * ARRAY_FIRST_BIN));
    for (size_t k = 0; k < ARRAY_BINS; k++, phase *= step)
        values[k] *= phase;
}

/* The remainder that one step of the power method gives at a sighting, of length 1 in each bin. */
VECTORISED static void improve(struct response_fit *fit, const struct sighting *sighting,
                               float complex (*remainder)[ARRAY_BINS])
{
    const size_t channels = fit->model->channels, size = triangle(channels);
    cpack response[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
    steering_response(fit->steering, sighting->s, response, NULL);
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        cpack *a = response + p * channels, beam[ARRAY_MOST_CHANNELS], next[ARRAY_MOST_CHANNELS];
        cpack_normalise(a, channels);
        cholesky_solve(fit->room + p * size, channels, a, beam);
        hermitian_multiply(sighting->cloud->covariance + p * size, channels, beam, next);
        const pack scale = 1 / (cpack_dot(a, beam, channels).re + PACK_TINY);
        for (size_t m = 0; m < channels; m++)
            cpack_store(cpack_add(cpack_scale(next[m], scale), cpack_scale(a[m], pack_of(PRIOR_HOPS))),
                        remainder[m] + p * PACK);
    }
    float power[ARRAY_BINS] = {0}, rough[ARRAY_BINS] = {0};
    float complex raw[ARRAY_MOST_CHANNELS][ARRAY_BINS], along[ARRAY_BINS] = {0};
    for (size_t m = 0; m < channels; m++) {
        undo_lead(&fit->model->header->geometry, m, sighting->s, remainder[m]);
        memcpy(raw[m], remainder[m], sizeof raw[m]);
        smooth_over_bins(remainder[m]);
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            power[k] += squared_magnitude(remainder[m][k]);
            rough[k] += squared_magnitude(raw[m][k]);
            along[k] += conjf(remainder[m][k]) * raw[m][k];
        }
    }
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        for (size_t m = 0; m < channels; m++)
            remainder[m][k] *= 1 / sqrtf(power[k] + PACK_TINY);
        fit->roughness[k / BAND_BINS] +=
            weight_of(sighting) * (1 - squared_magnitude(along[k]) / (power[k] * rough[k] + PACK_TINY));
    }
}

VECTORISED static void sum_remainders(struct response_fit *fit)
{
    const size_t channels = fit->model->channels;
    steering_use(fit->steering, ARRAY_ALL_CHANNELS);
    memset(fit->sums, 0, channels * sizeof *fit->sums);
    memset(fit->roughness, 0, sizeof fit->roughness);
    for (const struct sighting *sighting = fit->sightings; sighting < fit->sightings + fit->count; sighting++) {
        float complex remainder[ARRAY_MOST_CHANNELS][ARRAY_BINS];
        float values[HARMONICS];
        improve(fit, sighting, remainder);
        level_harmonics(sighting, values);
        for (size_t m = 0; m < channels; m++)
            for (size_t t = 0; t < HARMONICS; t++)
                vector_add((float *)fit->sums[m][t], weight_of(sighting) * values[t], (const float *)remainder[m],
                           2 * ARRAY_BINS);
    }
}

static bool ridge_prepare(const struct response_fit *fit, double variance, double decay, struct ridge *ridge,
                          struct error *err)
{
    double precision[HARMONICS][HARMONICS];
    memcpy(precision, fit->gram, sizeof precision);
    for (size_t i = 0; i < HARMONICS; i++) {
        const size_t order = i / 2;
        const double prior = order ? 1 / (variance * pow(decay, (double)order - 1)) : 1e-4;
        precision[i][i] += prior;
        ridge->inverse[i][i] = 1;
        ridge->log_determinant -= log(prior);
    }
    if (!dense_solve((double *)precision, HARMONICS, (double *)ridge->inverse, HARMONICS, err))
        return false;
    for (size_t i = 0; i < HARMONICS; i++)
        ridge->log_determinant += 2 * log(precision[i][i]);
    return true;
}

/* Writes one band's coefficients to the model, and returns the logarithm of their marginal likelihood. */
VECTORISED static double ridge_apply(struct response_fit *fit, const struct ridge *ridge, size_t band)
{
    const size_t first = band * BAND_BINS;
    double squares = fit->total_weight * BAND_BINS;
    for (size_t m = 0; m < fit->model->channels; m++)
        for (size_t i = 0; i < HARMONICS; i++) {
            double row[2 * BAND_BINS] = {0};
            for (size_t j = 0; j < HARMONICS; j++)
                for (size_t k = 0; k < 2 * BAND_BINS; k++)
                    row[k] += ridge->inverse[i][j] * ((const float *)&fit->sums[m][j][first])[k];
            for (size_t k = 0; k < 2 * BAND_BINS; k++) {
                squares -= row[k] * ((const float *)&fit->sums[m][i][first])[k];
                ((float *)(array_remainder(fit->model, m, i) + first))[k] = (float)row[k];
            }
        }
    return -ridge->log_determinant -
           fit->total_weight * squares / (fit->error_share * fit->roughness[band] + 1e-5 * fit->total_weight);
}

/* A start that suits all directions: the main eigenvector of the clouds' sum without their leads. That is the gains of
 * omnidirectional capsules, and the omnidirectional channel of an ambisonic microphone. */
static void start_remainder(struct response_fit *fit)
{
    for (size_t m = 0; m < fit->model->channels; m++)
        for (size_t k = 0; k < ARRAY_BINS; k++)
            array_remainder(fit->model, m, 0)[k] = 1 + (float)m / 100;
    for (size_t step = 0; step < POWER_METHOD_STEPS; step++) {
        sum_remainders(fit);
        for (size_t m = 0; m < fit->model->channels; m++)
            for (size_t k = 0; k < ARRAY_BINS; k++)
                array_remainder(fit->model, m, 0)[k] = fit->sums[m][0][k] / (float)fit->total_weight;
    }
}

static bool fit_remainder(struct response_fit *fit, struct error *err)
{
    for (const struct sighting *sighting = fit->sightings; sighting < fit->sightings + fit->count; sighting++) {
        float values[HARMONICS];
        level_harmonics(sighting, values);
        fit->total_weight += weight_of(sighting);
        for (size_t i = 0; i < HARMONICS; i++)
            for (size_t j = 0; j < HARMONICS; j++)
                fit->gram[i][j] += weight_of(sighting) * values[i] * values[j];
    }
    for (size_t i = 0; i < PRIORS; i++)
        if (!ridge_prepare(fit, VARIANCES[i / COUNT_OF(DECAYS)], DECAYS[i % COUNT_OF(DECAYS)], &fit->ridges[i], err))
            return false;
    start_remainder(fit);
    for (size_t step = 0; step < POWER_METHOD_STEPS; step++) {
        sum_remainders(fit);
        for (size_t band = 0; band < BANDS; band++) {
            float likelihood[PRIORS];
            for (size_t i = 0; i < PRIORS; i++)
                likelihood[i] = (float)ridge_apply(fit, &fit->ridges[i], band);
            ridge_apply(fit, &fit->ridges[vector_largest(likelihood, PRIORS)], band);
        }
    }
    steering_use(fit->steering, ARRAY_ALL_CHANNELS);
    return true;
}

bool responses_fit(const struct array_clouds *clouds, const struct sighting *sightings, size_t count,
                   struct array_model *model, struct steering *steering, struct error *err)
{
    const size_t size = triangle(model->channels);
    struct response_fit *fit = NEW(struct response_fit, 1, err);
    if (!fit)
        return false;
    fit->sightings = sightings;
    fit->count = count;
    fit->model = model;
    fit->steering = steering;
    fit->error_share = clouds->from_onsets ? SPEECH_ERROR_SHARE : ERROR_SHARE;
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        cholesky_factor(clouds->reverberant + p * size, model->channels, ROOM_LOADING, fit->room + p * size);
    const bool ok = fit_remainder(fit, err);
    free(fit);
    return ok;
}

void responses_add(const struct steering *steering, const float s[3], cpack *covariance)
{
    const size_t channels = steering->channels;
    cpack response[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
    steering_response(steering, s, response, NULL);
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        hermitian_add_outer(covariance + p * triangle(channels), channels, pack_of(1), pack_of(1),
                            response + p * channels);
}

/* Half is what the room gave, which has what the model lacks. Half is the model's own responses over the sphere, which
 * favour no direction that the sweep did. */
void responses_find_diffuse(const struct array_clouds *clouds, const struct steering *steering,
                            struct array_model *model)
{
    enum { POINTS = 600 };
    const size_t channels = model->channels, size = triangle(channels);
    cpack *modelled = memset(clouds->scratch, 0, ARRAY_PACKS * size * sizeof(cpack));
    for (size_t point = 0; point < POINTS; point++) { /* Fibonacci's spiral */
        float s[3];
        direction_vector(137.508 * (double)point, asin((2.0 * (double)point + 1) / POINTS - 1) / RAD_PER_DEG, s);
        responses_add(steering, s, modelled);
    }
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        const cpack *heard = clouds->reverberant + p * size, *own = modelled + p * size;
        const pack heard_scale = MEASURED_DIFFUSE_SHARE / (hermitian_trace(heard, channels) + 1);
        const pack own_scale = (1 - MEASURED_DIFFUSE_SHARE) / hermitian_trace(own, channels);
        for (size_t i = 0; i < size; i++)
            cpack_store(cpack_add(cpack_scale(heard[i], heard_scale), cpack_scale(own[i], own_scale)),
                        model->diffuse + i * ARRAY_BINS + p * PACK);
    }
}
