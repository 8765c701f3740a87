/* A cloud's covariance is C = a a' + R, for its response a and the room's R, so a is the main eigenvector of C R^-1.
 * One cloud is too noisy to give that. So the model's response takes one step of the power method at each cloud, the
 * results are smoothed over frequency and direction into the next model, and that is repeated. */
#include "train/array/responses.h"

#include "core/angle.h"
#include "core/dense.h"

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

struct response_fit {
    const struct sighting *sightings;
    size_t count;
    struct array_model *model;
    struct steering steering;
    cpack *room;                                             /* Cholesky's factor of R */
    double gram[ARRAY_MOST_HARMONICS][ARRAY_MOST_HARMONICS]; /* of the harmonics, over the sightings */
    double total_weight, error_share, roughness[BANDS];
    float complex *sums; /* as the remainder: of the sightings' remainders times their harmonics */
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
static void level_harmonics(const struct response_fit *fit, const struct sighting *sighting, float *values)
{
    array_harmonics(sighting->s, fit->model->header->orders, values, NULL, NULL);
    values[1] = 0;
}

VECTORISED static void smooth_over_bins(float complex *values, double deviation_bins)
{
    float padded[2 * (ARRAY_BINS + 2 * SMOOTHING_REACH)] = {0};
    memcpy(padded + 2 * SMOOTHING_REACH, values, ARRAY_BINS * sizeof *values);
    memset(values, 0, ARRAY_BINS * sizeof *values);
    for (int offset = -SMOOTHING_REACH; offset <= SMOOTHING_REACH; offset++)
        vector_add((float *)values, quick_exp((float)(-0.5 * offset * offset / (deviation_bins * deviation_bins))),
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
VECTORISED static void improve(const struct response_fit *fit, const struct sighting *sighting,
                               float complex (*remainder)[ARRAY_BINS], double *roughness)
{
    const size_t channels = fit->model->channels, size = triangle(channels);
    cpack response[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
    steering_response(&fit->steering, sighting->s, response, NULL);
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
        smooth_over_bins(remainder[m], SMOOTHING_BINS);
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            power[k] += squared_magnitude(remainder[m][k]);
            rough[k] += squared_magnitude(raw[m][k]);
            along[k] += conjf(remainder[m][k]) * raw[m][k];
        }
    }
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        for (size_t m = 0; m < channels; m++)
            remainder[m][k] *= 1 / sqrtf(power[k] + PACK_TINY);
        roughness[k / BAND_BINS] +=
            weight_of(sighting) * (1 - squared_magnitude(along[k]) / (power[k] * rough[k] + PACK_TINY));
    }
}

VECTORISED static void sum_remainders(struct response_fit *fit)
{
    const size_t channels = fit->model->channels, harmonics = fit->model->harmonics;
    memset(fit->sums, 0, channels * harmonics * ARRAY_BINS * sizeof *fit->sums);
    memset(fit->roughness, 0, sizeof fit->roughness);
    for (const struct sighting *sighting = fit->sightings; sighting < fit->sightings + fit->count; sighting++) {
        float complex remainder[ARRAY_MOST_CHANNELS][ARRAY_BINS];
        float values[ARRAY_MOST_HARMONICS];
        improve(fit, sighting, remainder, fit->roughness);
        level_harmonics(fit, sighting, values);
        for (size_t m = 0; m < channels; m++)
            for (size_t t = 0; t < harmonics; t++)
                vector_add((float *)(fit->sums + (m * harmonics + t) * ARRAY_BINS), weight_of(sighting) * values[t],
                           (const float *)remainder[m], 2 * ARRAY_BINS);
    }
}

/* Ridge regression under one prior. */
struct ridge {
    double inverse[ARRAY_MOST_HARMONICS * ARRAY_MOST_HARMONICS];
    double log_determinant; /* of the posterior's precision over the prior's */
};

static bool ridge_prepare(const struct response_fit *fit, double variance, double decay, struct ridge *ridge,
                          struct error *err)
{
    const size_t size = fit->model->harmonics;
    double precision[ARRAY_MOST_HARMONICS * ARRAY_MOST_HARMONICS];
    ridge->log_determinant = 0;
    for (size_t i = 0; i < size; i++) {
        const size_t order = i / 2;
        const double prior = order ? 1 / (variance * pow(decay, (double)order - 1)) : 1e-4;
        ridge->log_determinant -= log(prior);
        for (size_t j = 0; j < size; j++) {
            precision[i * size + j] = fit->gram[i][j] + (i == j) * prior;
            ridge->inverse[i * size + j] = i == j;
        }
    }
    if (!dense_solve(precision, size, ridge->inverse, size, err))
        return false;
    for (size_t i = 0; i < size; i++)
        ridge->log_determinant += 2 * log(precision[i * size + i]);
    return true;
}

/* Writes one band's coefficients to the model if their marginal likelihood beats the best so far. */
VECTORISED static void ridge_try(struct response_fit *fit, const struct ridge *ridge, size_t band, double *least_cost)
{
    const size_t channels = fit->model->channels, size = fit->model->harmonics, first = band * BAND_BINS;
    double coefficients[ARRAY_MOST_CHANNELS][ARRAY_MOST_HARMONICS][2 * BAND_BINS];
    double squares = fit->total_weight * BAND_BINS;
    for (size_t m = 0; m < channels; m++)
        for (size_t i = 0; i < size; i++) {
            const float *sums = (const float *)(fit->sums + m * size * ARRAY_BINS + first);
            double *row = coefficients[m][i];
            memset(row, 0, sizeof coefficients[m][i]);
            for (size_t j = 0; j < size; j++)
                for (size_t k = 0; k < 2 * BAND_BINS; k++)
                    row[k] += ridge->inverse[i * size + j] * sums[2 * j * ARRAY_BINS + k];
            for (size_t k = 0; k < 2 * BAND_BINS; k++)
                squares -= row[k] * sums[2 * i * ARRAY_BINS + k];
        }
    const double cost =
        ridge->log_determinant +
        fit->total_weight * squares / (fit->error_share * fit->roughness[band] + 1e-5 * fit->total_weight);
    if (!(cost < *least_cost))
        return;
    *least_cost = cost;
    for (size_t m = 0; m < channels; m++)
        for (size_t i = 0; i < size; i++)
            for (size_t k = 0; k < 2 * BAND_BINS; k++)
                ((float *)(array_remainder(fit->model, m, i) + first))[k] = (float)coefficients[m][i][k];
}

/* A start that suits all directions: the main eigenvector of the clouds' sum without their leads. That is the gains of
 * omnidirectional capsules, and the omnidirectional channel of an ambisonic microphone. */
static void start_remainder(struct response_fit *fit)
{
    const size_t channels = fit->model->channels;
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        for (size_t m = 0; m < channels; m++)
            cpack_store((cpack){.re = pack_of(1 + (float)m / 100)}, array_remainder(fit->model, m, 0) + p * PACK);
    for (size_t step = 0; step < POWER_METHOD_STEPS; step++) {
        steering_use(&fit->steering, ARRAY_ALL_CHANNELS);
        sum_remainders(fit);
        for (size_t m = 0; m < channels; m++)
            for (size_t k = 0; k < ARRAY_BINS; k++)
                array_remainder(fit->model, m, 0)[k] =
                    fit->sums[m * fit->model->harmonics * ARRAY_BINS + k] / (float)fit->total_weight;
    }
}

/* Half is what the room gave, which has what the model lacks. Half is the model's own responses over the sphere, which
 * favour no direction that the sweep did. */
static void find_diffuse(const struct array_clouds *clouds, const struct steering *steering, struct array_model *model)
{
    enum { POINTS = 600 };
    const size_t channels = model->channels, size = triangle(channels);
    cpack *modelled = clouds->scratch;
    memset(modelled, 0, ARRAY_PACKS * size * sizeof *modelled);
    for (size_t point = 0; point < POINTS; point++) { /* Fibonacci's spiral */
        cpack response[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
        float s[3];
        direction_vector(137.508 * (double)point, asin((2.0 * (double)point + 1) / POINTS - 1) / RAD_PER_DEG, s);
        steering_response(steering, s, response, NULL);
        for (size_t p = 0; p < ARRAY_PACKS; p++)
            hermitian_add_outer(modelled + p * size, channels, pack_of(1), pack_of(1), response + p * channels);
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

static bool fit_remainder(struct response_fit *fit, struct ridge *ridges, struct error *err)
{
    const size_t priors = COUNT_OF(VARIANCES) * COUNT_OF(DECAYS);
    for (const struct sighting *sighting = fit->sightings; sighting < fit->sightings + fit->count; sighting++) {
        float values[ARRAY_MOST_HARMONICS];
        level_harmonics(fit, sighting, values);
        fit->total_weight += weight_of(sighting);
        for (size_t i = 0; i < fit->model->harmonics; i++)
            for (size_t j = 0; j < fit->model->harmonics; j++)
                fit->gram[i][j] += weight_of(sighting) * values[i] * values[j];
    }
    for (size_t i = 0; i < priors; i++)
        if (!ridge_prepare(fit, VARIANCES[i / COUNT_OF(DECAYS)], DECAYS[i % COUNT_OF(DECAYS)], &ridges[i], err))
            return false;
    start_remainder(fit);
    for (size_t step = 0; step < POWER_METHOD_STEPS; step++) {
        steering_use(&fit->steering, ARRAY_ALL_CHANNELS);
        sum_remainders(fit);
        for (size_t band = 0; band < BANDS; band++) {
            double least_cost = INFINITY;
            for (size_t i = 0; i < priors; i++)
                ridge_try(fit, &ridges[i], band, &least_cost);
        }
    }
    return true;
}

bool responses_fit(const struct array_clouds *clouds, const struct sighting *sightings, size_t count,
                   struct array_model *model, struct error *err)
{
    struct pool pool = {0};
    const size_t channels = model->channels, size = triangle(channels);
    struct response_fit fit = {sightings, count, model, .room = POOL_NEW(&pool, cpack, ARRAY_PACKS * size),
                               .sums = POOL_NEW(&pool, float complex, channels * model->harmonics * ARRAY_BINS)};
    struct ridge *ridges = POOL_NEW(&pool, struct ridge, COUNT_OF(VARIANCES) * COUNT_OF(DECAYS));
    fit.error_share = clouds->from_onsets ? SPEECH_ERROR_SHARE : ERROR_SHARE;
    model->header->traits |= ARRAY_LEARNT | ARRAY_KNOWS_GAINS;
    memset(model->remainder, 0, channels * model->harmonics * ARRAY_BINS * sizeof *model->remainder);
    bool ok = steering_create(&pool, model, ARRAY_BIN_RANGE, &fit.steering, err);
    for (size_t p = 0; ok && p < ARRAY_PACKS; p++)
        cholesky_factor(clouds->reverberant + p * size, channels, ROOM_LOADING, fit.room + p * size);
    ok = ok && fit_remainder(&fit, ridges, err);
    pool_release(&pool);
    return ok;
}

bool responses_find_diffuse(const struct array_clouds *clouds, struct array_model *model, struct error *err)
{
    struct pool pool = {0};
    struct steering steering;
    const bool ok = steering_create(&pool, model, ARRAY_BIN_RANGE, &steering, err);
    if (ok)
        find_diffuse(clouds, &steering, model);
    pool_release(&pool);
    return ok;
}

struct array_match responses_locate(const struct array_search *search, const struct array_cloud *cloud)
{
    const struct steering *steering = search->steering;
    const size_t channels = steering->channels, size = triangle(channels);
    struct snapshot snapshot;
    float scores[SEARCH_MOST_POINTS];
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        snapshot.weight[p] = pack_smaller(hermitian_trace(cloud->covariance + p * size, channels), pack_of(1));
        for (size_t lane = 0; lane < PACK; lane++)
            snapshot.weight[p][lane] *= (float)(p * PACK + lane < steering->model->header->bins);
    }
    snapshot_from_covariance(&snapshot, steering, cloud->covariance);
    return array_search_find(search, &snapshot, scores, NULL);
}
