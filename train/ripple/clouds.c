#include "train/ripple/clouds.h"

#include "core/quantile.h"
#include "core/random.h"

#include <math.h>

static bool extract(const struct spectrum_sum *sum, float *features)
{
    struct spectrum spectrum;
    if (!spectrum_from_sum(sum, EMPHASIS_LOUD, &spectrum))
        return false;
    features_extract(&spectrum, 0, FEATURES, features);
    return true;
}

static void measure_white_noise(struct excerpts *excerpts)
{
    enum { TRIES = 6 };
    struct random random = {1};
    for (size_t t = 0; t < TRIES; t++) {
        float samples[CUE_RATE_HZ], features[FEATURES] = {0};
        struct spectrum_sum sum = {0};
        random_noise(&random, 1, samples, CUE_RATE_HZ);
        analyser_add_sound(&excerpts->analyser, samples, CUE_RATE_HZ, &sum);
        extract(&sum, features);
        for (size_t i = 0; i < FEATURES; i++)
            excerpts->white_variance[i] += features[i] * features[i] / TRIES;
    }
}

bool excerpts_start(struct pool *pool, const struct take_plan *plan, struct excerpts *excerpts, struct error *err)
{
    excerpts->per_take = 2 * plan->takes < 3 * plan->clouds ? 2 : 1;
    excerpts->features = matrix_new(pool, excerpts->per_take * plan->takes, FEATURES);
    excerpts->each = POOL_NEW(pool, struct excerpt, excerpts->features.rows);
    excerpts->clouds = POOL_NEW(pool, struct cloud_excerpts, plan->clouds);
    excerpts->scratch = POOL_NEW(pool, double, excerpts->features.rows);
    excerpts->analyser = analyser_new(pool);
    if (!pool_ok(pool, err))
        return false;
    measure_white_noise(excerpts);
    return true;
}

static void add_excerpt(struct excerpts *excerpts, struct cloud_excerpts *cloud, const struct spectrum_sum *sum)
{
    *(cloud->count++ ? &cloud->last_sound : &cloud->first_sound) = *sum;
    const bool usable = extract(sum, matrix_row(excerpts->features, excerpts->count));
    excerpts->each[excerpts->count++] = (struct excerpt){spectrum_sum_seconds(sum), usable};
}

void excerpts_add(struct excerpts *excerpts, const struct training_take *take)
{
    struct cloud_excerpts *cloud = &excerpts->clouds[take->cloud];
    if (take->cloud == excerpts->cloud_count)
        excerpts->clouds[excerpts->cloud_count++].first = excerpts->count;
    excerpts->may_move |= take->may_move;
    /* The halves of a moving source must have the same middle: one is the inner quarters, and the other the outer. */
    const size_t frames = take->frames / excerpts->per_take;
    const size_t start = excerpts->per_take == 2 && take->may_move ? frames / 2 : 0;
    struct spectrum_sum sum = {0};
    analyser_add_sound(&excerpts->analyser, take->samples + start, frames, &sum);
    add_excerpt(excerpts, cloud, &sum);
    if (excerpts->per_take == 1)
        return;
    sum = (struct spectrum_sum){0};
    if (start)
        analyser_add_sound(&excerpts->analyser, take->samples, start, &sum);
    analyser_add_sound(&excerpts->analyser, take->samples + start + frames, frames - start, &sum);
    add_excerpt(excerpts, cloud, &sum);
}

enum { SCALE_NEIGHBOURS = 4 };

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
VECTORISED static void standardise(struct excerpts *excerpts, struct clouds *clouds)
{
    float centre[FEATURES] = {0}, variance[FEATURES] = {0}, scale[FEATURES] = {0};
    size_t usable = 0;
    for (size_t t = 0; t < excerpts->count; t++)
        usable += excerpts->each[t].usable;
    for (size_t t = 0; t < excerpts->count; t++)
        if (excerpts->each[t].usable)
            vector_add(centre, 1 / (float)usable, matrix_row(excerpts->features, t), FEATURES);
    for (size_t t = 0; t < excerpts->count; t++) {
        float *features = matrix_row(excerpts->features, t);
        const float share = excerpts->each[t].usable ? 1 / (float)usable : 0;
        for (size_t i = 0; i < FEATURES; i++) {
            features[i] -= centre[i];
            variance[i] += share * features[i] * features[i];
        }
    }
    choose_scale(variance, scale);
    for (size_t t = 0; t < excerpts->count; t++)
        for (size_t i = 0; i < FEATURES; i++)
            matrix_row(excerpts->features, t)[i] *= scale[i];
    for (size_t i = 0; i < FEATURES; i++) {
        clouds->centre[i] += clouds->scale[i] > 0 ? centre[i] / clouds->scale[i] : 0;
        clouds->scale[i] = smaller(clouds->scale[i] * scale[i], 1e6F);
    }
}

/* Fills the cloud's mean, and adds its takes' squared deviations from it to scatter. */
VECTORISED static void average(const struct excerpts *excerpts, size_t index, struct clouds *clouds, float *scatter)
{
    const struct cloud_excerpts *cloud = &excerpts->clouds[index];
    float *mean = memset(matrix_row(clouds->means, index), 0, FEATURES * sizeof(float));
    size_t count = 0;
    for (size_t t = cloud->first; t < cloud->first + cloud->count; t++) {
        if (!excerpts->each[t].usable)
            continue;
        const float *features = matrix_row(excerpts->features, t), share = 1 / (float)++count;
        for (size_t i = 0; i < FEATURES; i++) { /* Welford's update */
            const float deviation = features[i] - mean[i];
            mean[i] += share * deviation;
            scatter[i] += deviation * (features[i] - mean[i]);
        }
    }
    clouds->takes[index] = count;
}

static float white_noise(const struct excerpts *excerpts, const struct clouds *clouds, struct cell cell)
{
    float sum = 0;
    for (size_t i = cell.first; i < cell.first + cell.width; i++)
        sum += excerpts->white_variance[i] * clouds->scale[i] * clouds->scale[i];
    return sum / (float)cell.width / (float)clouds->take_seconds;
}

/* Takes of one replayed file lack this share of the noise that other sound has. They have it in common instead, so it
 * is in the centre, and other sound meets it twice over. */
static float replayed_share(const struct excerpts *excerpts, const struct clouds *clouds, const float *scatter,
                            float repeats)
{
    double shares[CELLS];
    size_t count = 0;
    for (struct cell cell; (cell = features_cell(count)).top_hz < REPLAY_TOP_HZ; count++)
        shares[count] = vector_sum(scatter + cell.first, cell.width) / (float)cell.width / repeats /
                        white_noise(excerpts, clouds, cell);
    const double fresh = quantile(shares, count, 0.5);
    return fresh < REPLAYED ? (float)(1 - fresh) : 0;
}

/* Fails if the takes give no metric. */
static bool measure(struct excerpts *excerpts, struct clouds *clouds, struct error *err)
{
    clouds->cell_count = 0;
    standardise(excerpts, clouds);
    float scatter[FEATURES] = {0}, spread[FEATURES] = {0}, filled = 0, repeats = 0, inverse_takes = 0;
    for (size_t n = 0; n < excerpts->cloud_count; n++) {
        average(excerpts, n, clouds, scatter);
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
    const float replayed = replayed_share(excerpts, clouds, scatter, repeats);
    for (uint32_t c = 0; c < CELLS; c++) {
        const struct cell cell = features_cell(c);
        const float width = (float)cell.width,
                    total = vector_sum(spread + cell.first, cell.width) / width / (filled - 1);
        const float noise = vector_sum(scatter + cell.first, cell.width) / width / repeats;
        const float mean_noise = noise * inverse_takes / filled, signal = total - mean_noise;
        const float chance = 4 * mean_noise * sqrtf(2 / width * (1 / (filled - 1) + 1 / repeats)); /* standard errors */
        const float heard_noise = noise + 2 * replayed * white_noise(excerpts, clouds, cell) + 1e-6F;
        if (cell.top_hz <= clouds->bandwidth_hz && signal > larger(LEAST_SIGNAL * heard_noise, chance))
            clouds->cells[clouds->cell_count++] = (struct ripple_cell){c, signal, heard_noise};
    }
    return clouds->cell_count >= 2 ||
           error_set(err, "takes from different places sound no more different than takes from one place; check that "
                          "the loudspeaker moved and was heard, and that each take has the right cloud");
}

/* An excerpt's squared distance from the mean of the others in its cloud, which is about 1 if it belongs there. It is 0
 * if there are none. */
static double distance_from_others(const struct excerpts *excerpts, const struct clouds *clouds, size_t cloud,
                                   size_t excerpt)
{
    const double takes = (double)clouds->takes[cloud];
    if (takes < 2 || !excerpts->each[excerpt].usable)
        return 0;
    const double apart =
        clouds_distance(clouds, matrix_row(excerpts->features, excerpt), matrix_row(clouds->means, cloud));
    return 2 * apart * apart * takes / (takes - 1) * fmin(excerpts->each[excerpt].seconds / clouds->take_seconds, 1);
}

/* The distance_from_others past which an excerpt may be a stray. */
static double stray_distance(const struct excerpts *excerpts, const struct clouds *clouds)
{
    double contrast = 0, dimensions = 0, *distances = excerpts->scratch;
    for (const struct ripple_cell *known = clouds->cells; known < clouds->cells + clouds->cell_count; known++) {
        const double width = (double)features_cell(known->index).width;
        contrast += width * known->signal / known->noise;
        dimensions += width;
    }
    size_t count = 0;
    for (size_t n = 0; n < excerpts->cloud_count; n++)
        for (size_t e = 0; e < excerpts->clouds[n].count; e++) {
            distances[count] = distance_from_others(excerpts, clouds, n, excerpts->clouds[n].first + e);
            count += distances[count] > 0;
        }
    const double ratio = fmin(fmax(1 + STRAY_SHARE * contrast / dimensions, STRAY_NEVER), STRAY_ALWAYS);
    const double usual = quantile(distances, count, 0.5);
    return fmax(ratio * fmax(usual, REPLAYED), usual + 5 * quantile_deviation(distances, count, usual));
}

/* A stray draws its cloud's mean away from the others, but among three or more by at most half of its own distance.
 * Returns whether there was any. */
static bool set_strays_aside(struct excerpts *excerpts, const struct clouds *clouds)
{
    const double most = stray_distance(excerpts, clouds);
    double *distances = excerpts->scratch;
    bool any = false;
    for (size_t n = 0; n < excerpts->cloud_count; n++) {
        const size_t first = excerpts->clouds[n].first, end = first + excerpts->clouds[n].count;
        double farthest = 0;
        for (size_t e = first; e < end; e++)
            farthest = fmax(distances[e] = distance_from_others(excerpts, clouds, n, e), farthest);
        for (size_t e = first; e < end; e++)
            excerpts->each[e].usable &= distances[e] <= fmax(most, farthest / 2);
        any |= farthest > most;
    }
    return any;
}

static double median_seconds(const struct excerpts *excerpts)
{
    size_t count = 0;
    for (const struct excerpt *excerpt = excerpts->each; excerpt < excerpts->each + excerpts->count; excerpt++)
        if (excerpt->usable)
            excerpts->scratch[count++] = excerpt->seconds;
    return quantile(excerpts->scratch, count, 0.5);
}

bool clouds_measure(struct pool *pool, struct excerpts *excerpts, double bandwidth_hz, struct clouds *clouds,
                    struct error *err)
{
    *clouds = (struct clouds){.bandwidth_hz = bandwidth_hz,
                              .take_seconds = median_seconds(excerpts),
                              .means = matrix_new(pool, excerpts->cloud_count, FEATURES),
                              .takes = POOL_NEW(pool, size_t, excerpts->cloud_count)};
    if (!pool_ok(pool, err))
        return false;
    for (size_t i = 0; i < FEATURES; i++)
        clouds->scale[i] = 1;
    clouds_measure_again(excerpts, clouds);
    if (clouds->differ && set_strays_aside(excerpts, clouds))
        clouds_measure_again(excerpts, clouds);
    return true;
}

void clouds_measure_again(struct excerpts *excerpts, struct clouds *clouds)
{
    clouds->differ = measure(excerpts, clouds, &clouds->fault);
}

bool clouds_are_reverberant(const struct clouds *clouds)
{
    size_t late = 0;
    for (const struct ripple_cell *known = clouds->cells; known < clouds->cells + clouds->cell_count; known++)
        late += features_cell_is_late(features_cell(known->index)) && known->signal > known->noise / 2;
    return late >= 6;
}

float clouds_distance(const struct clouds *clouds, const float *one, const float *other)
{
    float sum = 0, dimensions = 0;
    for (const struct ripple_cell *known = clouds->cells; known < clouds->cells + clouds->cell_count; known++) {
        const struct cell cell = features_cell(known->index);
        sum += vector_squared_distance(one + cell.first, other + cell.first, cell.width) / known->noise;
        dimensions += (float)cell.width;
    }
    return sqrtf(sum / (2 * dimensions));
}

enum { LENGTHS = 48, BATCH = 8 };

static const double SHORTEST_M = 0.001, LONGEST_M = 0.5;

/* The earliest echoes are few, and how fast they change depends on the direction, which the later ones average out. */
static const double EARLY_TRUST = 0.3;

/* For two clouds a and b that correlate by r in a cell of n features, each of variance T, the log odds against
 * independence are  -n/2 ln(1 - r^2) + (r a.b - r^2 (a.a + b.b) / 2) / (T (1 - r^2)),  which is linear in the products.
 */
struct length_odds {
    struct matrix means;      /* the clouds', with each cell of the ripple brought to its usual energy */
    struct matrix of_product; /* LENGTHS x cells */
    struct matrix of_cloud;   /* LENGTHS x clouds: the terms in a.a, and half of the constant */
    struct matrix products;   /* cells x (BATCH clouds) */
    struct matrix sums;       /* LENGTHS x (BATCH clouds) */
};

static double length_at(double step)
{
    return SHORTEST_M * pow(LONGEST_M / SHORTEST_M, step / (LENGTHS - 1));
}

/* A cloud's ripple is deeper in some places than in others, and noise flattens it, neither of which is a distance. */
static void normalise(const struct ripple_cell *known, double usual_variance, struct matrix means)
{
    const struct cell cell = features_cell(known->index);
    for (size_t n = 0; cell.of_ripple && n < means.rows; n++) {
        float *mean = matrix_row(means, n) + cell.first;
        const double variance = (vector_dot(mean, mean, cell.width) + 2 * usual_variance) / ((double)cell.width + 2);
        vector_scale(mean, (float)sqrt(usual_variance / variance), cell.width);
    }
}

static void tabulate(const struct clouds *clouds, struct length_odds *odds)
{
    /* Where there are echoes the outline adds little, and any fan or turn of a knob upsets it. */
    const double outline_trust = clouds_are_reverberant(clouds) ? 0 : EARLY_TRUST;
    double inverse_takes = 0;
    for (size_t n = 0; n < clouds->means.rows; n++)
        inverse_takes += 1 / (double)MAX(clouds->takes[n], 1) / (double)clouds->means.rows;
    for (size_t c = 0; c < clouds->cell_count; c++) {
        const struct ripple_cell *known = &clouds->cells[c];
        const struct cell cell = features_cell(known->index);
        const double total = known->signal + known->noise * inverse_takes;
        const double trust = !cell.of_ripple ? outline_trust : cell.delay > 0 ? 1 : EARLY_TRUST;
        float *energies = matrix_row(odds->products, 0);
        normalise(known, total, odds->means);
        for (size_t n = 0; n < clouds->means.rows; n++) {
            const float *mean = matrix_row(odds->means, n) + cell.first;
            energies[n] = vector_dot(mean, mean, cell.width);
        }
        for (size_t l = 0; l < LENGTHS; l++) {
            const float apart = (float)(length_at((double)l) * cell.centre_hz / COHERENCE_M_HZ);
            const double r = known->signal / total * coherence(apart);
            const double gain = trust * r / (total * (1 - r * r)),
                         constant = -trust * (double)cell.width / 2 * log(1 - r * r);
            matrix_row(odds->of_product, l)[c] = gain > 1e-12 ? (float)gain : 0;
            for (size_t n = 0; n < clouds->means.rows; n++)
                matrix_row(odds->of_cloud, l)[n] += (float)(constant / 2 - gain * r / 2 * energies[n]);
        }
    }
}

/* The top of a parabola through the best length and its neighbours. The curve is flat for clouds that are not alike,
 * and only its short side falls, so the deviation is taken from where that is two of them down. */
static struct separation summarise(const float *evidence)
{
    const size_t best = vector_largest(evidence, LENGTHS);
    const bool inside = best > 0 && best < LENGTHS - 1;
    const double length_m = length_at((double)best + (inside ? vector_parabola_top(evidence + best) : 0));
    const float floor = evidence[best] - 2;
    size_t at = best;
    while (at > 0 && evidence[at - 1] > floor)
        at--;
    const double least_m = at ? length_at((double)at - (evidence[at] - floor) / (evidence[at] - evidence[at - 1])) : 0;
    return (struct separation){(float)length_m, (float)pow((length_m - least_m) / 2, 2), .evidence = evidence[best]};
}

static void measure_rows(const struct clouds *clouds, const struct length_odds *odds, size_t first, size_t rows,
                         struct separations *separations)
{
    const size_t later = separations->clouds - first;
    for (size_t c = 0; c < clouds->cell_count; c++) {
        const struct cell cell = features_cell(clouds->cells[c].index);
        const struct matrix means = matrix_cols(odds->means, cell.first, cell.width);
        matrix_multiply(1, matrix_rows(means, first, rows), AS_IS, matrix_rows(means, first, later), TRANSPOSED, 0,
                        matrix_view(matrix_row(odds->products, c), rows, later));
    }
    matrix_multiply(1, odds->of_product, AS_IS, matrix_cols(odds->products, 0, rows * later), AS_IS, 0,
                    matrix_cols(odds->sums, 0, rows * later));
    for (size_t one = first; one < first + rows; one++)
        for (size_t other = one + 1; other < separations->clouds; other++) {
            float evidence[LENGTHS];
            for (size_t l = 0; l < LENGTHS; l++)
                evidence[l] = matrix_row(odds->sums, l)[(one - first) * later + other - first] +
                              matrix_row(odds->of_cloud, l)[one] + matrix_row(odds->of_cloud, l)[other];
            struct separation separation = summarise(evidence);
            if (!clouds->takes[one] || !clouds->takes[other])
                separation.evidence = 0;
            separations->pairs[one * separations->clouds + other] = separation;
            separations->pairs[other * separations->clouds + one] = separation;
        }
}

bool separations_measure(struct pool *pool, const struct clouds *clouds, struct separations *separations,
                         struct error *err)
{
    const size_t count = clouds->means.rows;
    *separations = (struct separations){count, POOL_NEW(pool, struct separation, count * count),
                                        .to_scale = clouds_are_reverberant(clouds)};
    struct length_odds odds = {matrix_new(pool, count, FEATURES), matrix_new(pool, LENGTHS, clouds->cell_count),
                               matrix_new(pool, LENGTHS, count), matrix_new(pool, clouds->cell_count, BATCH * count),
                               matrix_new(pool, LENGTHS, BATCH * count)};
    if (!pool_ok(pool, err))
        return false;
    memcpy(odds.means.data, clouds->means.data, count * FEATURES * sizeof(float));
    tabulate(clouds, &odds);
    for (size_t first = 0; first < count; first += BATCH)
        measure_rows(clouds, &odds, first, MIN(BATCH, count - first), separations);
    return true;
}
