#include "train/ripple/clouds.h"

#include "core/manifold/mahalanobis.h"
#include "core/quantile.h"
#include "core/vector.h"

#include <inttypes.h>
#include <math.h>

enum { SCALE_NEIGHBOURS = 4, MOST_FELLOWS = 8 };

static const float LEAST_SIGNAL = 0.1F;   /* of a cell's noise, for it to be worth using */
static const double REPLAYED = 0.6;       /* of white noise's variance: fresh noise never varies less */
static const double REPLAY_TOP_HZ = 2200; /* up to which positioning errors add little to it */
static const double STRAY_SHARE = 0.6;    /* of signal over noise: about halfway to a take from elsewhere */
static const double STRAY_NEVER = 1.6, STRAY_ALWAYS = 6; /* times the usual squared distance */

/* The variance falls steeply with the echoes' delay, so each feature of the ripple is scaled by that of its neighbours.
 */
static void choose_scale(const float *variance, float *scale)
{
    for (size_t c = 0; c < CELLS; c++) {
        const struct cell cell = features_cell(c);
        const size_t reach = cell.of_ripple ? SCALE_NEIGHBOURS : cell.width;
        for (size_t i = 0; i < cell.width; i++) {
            const size_t from = i - MIN(i, reach), count = MIN(i + reach + 1, cell.width) - from;
            scale[cell.first + i] = 1 / sqrtf(vector_sum(variance + cell.first + from, count) / (float)count + 1e-8F);
        }
    }
}

/* Brings the usable takes to zero mean and unit variance, on top of any earlier scaling. */
VECTORISED static void standardise(struct corpus *corpus, struct clouds *clouds)
{
    float centre[FEATURES] = {0}, variance[FEATURES] = {0}, scale[FEATURES] = {0};
    size_t usable = 0;
    for (size_t t = 0; t < corpus->take_count; t++)
        usable += corpus->takes[t].usable;
    for (size_t t = 0; t < corpus->take_count; t++)
        if (corpus->takes[t].usable)
            vector_add(centre, 1 / (float)usable, matrix_row(corpus->features, t), FEATURES);
    for (size_t t = 0; t < corpus->take_count; t++) {
        float *features = matrix_row(corpus->features, t);
        for (size_t i = 0; corpus->takes[t].usable && i < FEATURES; i++) {
            features[i] -= centre[i];
            variance[i] += features[i] * features[i] / (float)usable;
        }
    }
    choose_scale(variance, scale);
    for (size_t t = 0; t < corpus->take_count; t++)
        for (size_t i = 0; i < FEATURES; i++)
            matrix_row(corpus->features, t)[i] *= scale[i];
    for (size_t i = 0; i < FEATURES; i++) {
        clouds->centre[i] += clouds->scale[i] > 0 ? centre[i] / clouds->scale[i] : 0;
        clouds->scale[i] = smaller(clouds->scale[i] * scale[i], 1e6F);
    }
}

/* Fills the cloud's mean, and adds its takes' squared deviations from it to scatter. */
VECTORISED static void average(const struct corpus *corpus, size_t index, struct clouds *clouds, float *scatter)
{
    const struct corpus_cloud *cloud = &corpus->clouds[index];
    float *mean = memset(matrix_row(clouds->means, index), 0, FEATURES * sizeof(float));
    size_t count = 0;
    for (size_t t = cloud->first_take; t < cloud->first_take + cloud->takes; t++) {
        if (!corpus->takes[t].usable)
            continue;
        const float *features = matrix_row(corpus->features, t), share = 1 / (float)++count;
        for (size_t i = 0; i < FEATURES; i++) { /* Welford's update */
            const float deviation = features[i] - mean[i];
            mean[i] += share * deviation;
            scatter[i] += deviation * (features[i] - mean[i]);
        }
    }
    clouds->takes[index] = count;
}

static float white_noise(const struct corpus *corpus, const struct clouds *clouds, struct cell cell)
{
    float sum = 0;
    for (size_t i = cell.first; i < cell.first + cell.width; i++)
        sum += corpus->white_variance[i] * clouds->scale[i] * clouds->scale[i];
    return sum / (float)cell.width / (float)clouds->take_seconds;
}

/* Takes of one replayed file lack this share of the noise that other sound has. They have it in common instead, so it
 * is in the centre, and other sound meets it twice over. */
static float replayed_share(const struct corpus *corpus, const struct clouds *clouds, const float *scatter,
                            float repeats)
{
    double shares[CELLS];
    size_t count = 0;
    for (struct cell cell; (cell = features_cell(count)).top_hz < REPLAY_TOP_HZ; count++)
        shares[count] = vector_sum(scatter + cell.first, cell.width) / (float)cell.width / repeats /
                        white_noise(corpus, clouds, cell);
    const double fresh = quantile(shares, count, 0.5);
    return fresh < REPLAYED ? (float)(1 - fresh) : 0;
}

static bool measure(struct corpus *corpus, struct clouds *clouds, struct error *err)
{
    standardise(corpus, clouds);
    float scatter[FEATURES] = {0}, spread[FEATURES] = {0}, filled = 0, repeats = 0, inverse_takes = 0;
    for (size_t n = 0; n < corpus->cloud_count; n++) {
        average(corpus, n, clouds, scatter);
        if (!clouds->takes[n])
            continue;
        filled++;
        repeats += (float)clouds->takes[n] - 1;
        inverse_takes += 1 / (float)clouds->takes[n];
        for (size_t i = 0; i < FEATURES; i++)
            spread[i] += matrix_row(clouds->means, n)[i] * matrix_row(clouds->means, n)[i];
    }
    if (filled < 3 || repeats < 2)
        return error_set(err, "too few of the takes hold usable sound; check the microphone and the loudspeaker with "
                              "'pinna doctor', and record at least 3 places, 4 times each");
    const float replayed = replayed_share(corpus, clouds, scatter, repeats);
    clouds->cell_count = 0;
    for (uint32_t c = 0; c < CELLS; c++) {
        const struct cell cell = features_cell(c);
        const float width = (float)cell.width,
                    total = vector_sum(spread + cell.first, cell.width) / width / (filled - 1);
        const float noise = vector_sum(scatter + cell.first, cell.width) / width / repeats;
        const float mean_noise = noise * inverse_takes / filled, signal = total - mean_noise;
        const float chance = 4 * mean_noise * sqrtf(2 / width * (1 / (filled - 1) + 1 / repeats)); /* standard errors */
        const float heard_noise = noise + 2 * replayed * white_noise(corpus, clouds, cell) + 1e-6F;
        if (cell.top_hz <= corpus->bandwidth_hz && signal > larger(LEAST_SIGNAL * heard_noise, chance))
            clouds->cells[clouds->cell_count++] = (struct ripple_cell){c, signal, heard_noise};
    }
    return clouds->cell_count >= 2 ||
           error_set(err, "takes from different places sound no more different than takes from one place; check that "
                          "the loudspeaker moved and was heard, and that each take has the right cloud");
}

/* A take's squared distance from the Gaussian of its fellows in the cloud, or NaN if it has none. One stray among them
 * only adds a direction to their covariance, so it does not make the rest look astray. */
static bool distance_from_fellows(const struct corpus *corpus, const struct corpus_cloud *cloud, size_t take,
                                  const float *floor, double *distance, struct error *err)
{
    struct pool pool = {0};
    struct matrix fellows = matrix_new(&pool, MOST_FELLOWS, FEATURES);
    bool done = pool_ok(&pool, err);
    fellows.rows = 0;
    for (size_t i = 1; done && i < cloud->takes && fellows.rows < MOST_FELLOWS; i++) {
        const size_t other = cloud->first_take + (take - cloud->first_take + i) % cloud->takes;
        if (corpus->takes[other].usable)
            memcpy(matrix_row(fellows, fellows.rows++), matrix_row(corpus->features, other), FEATURES * sizeof(float));
    }
    struct mahalanobis metric;
    *distance = NAN;
    if (fellows.rows && (done = mahalanobis_regularised(&pool, fellows, floor, 0.9, &metric, err)))
        *distance = mahalanobis_squared(&metric, matrix_row(corpus->features, take), metric.mean) /
                    (1 + 1. / (double)fellows.rows);
    pool_release(&pool);
    return done;
}

/* Fills floor, and returns how many times the usual squared distance makes a stray. */
static double stray_ratio(const struct clouds *clouds, float *floor, double *expected)
{
    double contrast = 0, dimensions = 0;
    for (size_t i = 0; i < FEATURES; i++)
        floor[i] = 1e9F; /* so that what is in no cell does not count */
    for (const struct ripple_cell *known = clouds->cells; known < clouds->cells + clouds->cell_count; known++) {
        const struct cell cell = features_cell(known->index);
        for (size_t i = 0; i < cell.width; i++)
            floor[cell.first + i] = known->noise;
        contrast += (double)cell.width * known->signal / known->noise;
        dimensions += (double)cell.width;
    }
    *expected = dimensions;
    return fmin(fmax(1 + STRAY_SHARE * contrast / dimensions, STRAY_NEVER), STRAY_ALWAYS);
}

static bool set_strays_aside(struct pool *pool, struct corpus *corpus, const struct clouds *clouds,
                             struct suspects *suspects, struct error *err)
{
    double *distances = POOL_NEW(pool, double, corpus->take_count), *known = POOL_NEW(pool, double, corpus->take_count);
    if (!pool_ok(pool, err))
        return false;
    float floor[FEATURES];
    double expected;
    const double ratio = stray_ratio(clouds, floor, &expected);
    size_t count = 0;
    for (const struct corpus_cloud *cloud = corpus->clouds; cloud < corpus->clouds + corpus->cloud_count; cloud++)
        for (size_t t = cloud->first_take; t < cloud->first_take + cloud->takes; t++) {
            if (corpus->takes[t].usable && !distance_from_fellows(corpus, cloud, t, floor, &distances[t], err))
                return false;
            distances[t] *= fmin(corpus->takes[t].seconds / clouds->take_seconds, 1);
            if (distances[t] > 0)
                known[count++] = distances[t];
        }
    const double usual = quantile(known, count, 0.5);
    const double most = fmax(ratio * fmax(usual, 0.6 * expected), usual + 5 * quantile_deviation(known, count, usual));
    for (const struct corpus_cloud *cloud = corpus->clouds; cloud < corpus->clouds + corpus->cloud_count; cloud++)
        for (size_t t = cloud->first_take; t < cloud->first_take + cloud->takes; t++) {
            struct corpus_take *take = &corpus->takes[t];
            const char *fault = !take->usable         ? "is silent"
                                : distances[t] > most ? "is unlike the cloud's other takes"
                                                      : NULL;
            if (fault)
                suspects_add(suspects, SUSPECT_TAKE, take->id,
                             "Take %" PRId64 " (%s) of cloud %s %s, and was left out.", take->id, take->origin,
                             cloud->name, fault);
            take->usable = !fault;
        }
    return pool_ok(pool, err);
}

static bool describe_takes(struct pool *pool, const struct corpus *corpus, struct clouds *clouds, struct error *err)
{
    double *seconds = POOL_NEW(pool, double, corpus->take_count),
           *levels_dbfs = POOL_NEW(pool, double, corpus->take_count);
    if (!pool_ok(pool, err))
        return false;
    size_t count = 0;
    for (const struct corpus_take *take = corpus->takes; take < corpus->takes + corpus->take_count; take++) {
        seconds[count] = take->seconds;
        levels_dbfs[count] = take->level_dbfs;
        count += take->usable;
    }
    clouds->take_seconds = quantile(seconds, count, 0.5);
    clouds->take_level_dbfs = quantile(levels_dbfs, count, 0.5);
    return true;
}

bool clouds_measure(struct pool *pool, struct corpus *corpus, struct suspects *suspects, struct clouds *clouds,
                    struct error *err)
{
    *clouds = (struct clouds){.means = matrix_new(pool, corpus->cloud_count, FEATURES),
                              .takes = POOL_NEW(pool, size_t, corpus->cloud_count)};
    for (size_t i = 0; i < FEATURES; i++)
        clouds->scale[i] = 1;
    return describe_takes(pool, corpus, clouds, err) && measure(corpus, clouds, err) &&
           set_strays_aside(pool, corpus, clouds, suspects, err) && (!suspects->count || measure(corpus, clouds, err));
}

bool clouds_ring(const struct clouds *clouds)
{
    size_t late = 0;
    for (const struct ripple_cell *known = clouds->cells; known < clouds->cells + clouds->cell_count; known++)
        late += features_cell(known->index).delay >= 2 && known->signal > known->noise / 2;
    return late >= 6;
}

float clouds_distance(const struct clouds *clouds, size_t one, size_t other)
{
    float sum = 0, dimensions = 0;
    for (const struct ripple_cell *known = clouds->cells; known < clouds->cells + clouds->cell_count; known++) {
        const struct cell cell = features_cell(known->index);
        sum += vector_squared_distance(matrix_row(clouds->means, one) + cell.first,
                                       matrix_row(clouds->means, other) + cell.first, cell.width) /
               known->noise;
        dimensions += (float)cell.width;
    }
    return sqrtf(sum / (2 * dimensions));
}
