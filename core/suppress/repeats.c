#include "core/suppress/repeats.h"

#include "core/manifold/extension.h"
#include "core/random.h"
#include "core/vector.h"

#include <stdlib.h>

enum {
    PEAK_ROW = 5,                                        /* of a repeat */
    ATTACK_FRAME = PEAK_ROW * MODEL_HOP - MODEL_HOP / 2, /* where the window starts that is matched */
    MOST_LAG = 160,
    CANDIDATES = 12, /* the repeats of nearest shape, which are tried at every lag */
    SWEEPS = 5,
    SAME_ROWS = 12,
};

static const size_t SPAN_EDGES[SPANS + 1] = {0, 16, 32, 64, 96, 128, 160, 208, SPAN_BINS};
static const float LEAST_NOVELTY = 0.12F; /* the rise in loudness that starts a search, relative to the level's */
static const float KERNEL_SCALE = 0.3F;   /* relative to the best neighbour's likeness */
static const float SHAPE_SCALE = 0.05F;   /* in cosines */
static const float SHRINKAGE = 0.03F;     /* a neighbour with this share of the kernel gets half its weight */

void repeats_copy(struct repeats *repeats, const struct repeats *other)
{
    repeats->count = other->count;
    memcpy(repeats->known, other->known, other->count * sizeof *other->known);
    memcpy(repeats->mean_shape, other->mean_shape, sizeof other->mean_shape);
}

void repeats_init(struct repeats *repeats, struct stft *stft, struct stft *correlator, const struct repeats *teacher,
                  enum learning learning)
{
    repeats->stft = stft;
    repeats->correlator = correlator;
    repeats->learning = learning;
    bands_init(&repeats->bands);
    if (teacher)
        repeats_copy(repeats, teacher);
    repeats->lasting = repeats->count;
}

static inline size_t ring(const struct repeats *repeats, size_t rows_ago)
{
    return (repeats->rows_heard + FITTED_ROWS - rows_ago) % FITTED_ROWS;
}

static inline void split(const float complex *spectrum, float scale, struct split_spectrum *parts)
{
    for (size_t k = 0; k < SPAN_BINS; k++) {
        parts->real[k] = scale * crealf(spectrum[k]);
        parts->imaginary[k] = scale * cimagf(spectrum[k]);
    }
    memset(parts->real, 0, LOWEST_BIN * sizeof(float));
    memset(parts->imaginary, 0, LOWEST_BIN * sizeof(float));
}

/* A bin counts for less the louder it is, since speech may be in it, and a transient repeats only in part. */
VECTORISED static void take_row(struct repeats *repeats, const float complex *spectrum, const float *power, float level)
{
    repeats->rows_heard++;
    const size_t now = ring(repeats, 0);
    float variance[BANDS][BAND_LANES] = {0}, novelty = 0, total_width = 0;
    for (size_t b = 0; b < BANDS; b++) {
        const float loudness = repeats->loudness[now][b] = loudness_of(power[b]),
                    width = sqrtf(repeats->bands.width[b]);
        variance[b][0] = power[b] + level;
        novelty += width * larger(loudness - repeats->loudness[ring(repeats, 2)][b], 0);
        total_width += width;
    }
    repeats->novelty[now] = novelty / total_width;
    split(spectrum, 1, &repeats->heard[now]);
    float per_bin[BAND_BINS][BAND_LANES];
    bands_spread(&repeats->bands, variance, per_bin);
    for (size_t k = 0; k < SPAN_BINS; k++)
        repeats->weights[now][k] = 3 / (per_bin[k ? k - 1 : 0][0] + per_bin[k][0] + per_bin[k + 1][0]);
}

static void cut_row(struct repeats *repeats, struct aligned_repeat *neighbour, size_t rows_ago)
{
    const ptrdiff_t start = neighbour->start - (ptrdiff_t)(rows_ago * MODEL_HOP);
    struct split_spectrum *row = &neighbour->spectra[ring(repeats, rows_ago)];
    if (start >= 0 && start + MODEL_WINDOW <= REPEAT_FRAMES)
        split(stft_forward(repeats->stft, neighbour->repeat->samples + start), 1, row);
    else
        *row = (struct split_spectrum){0};
}

struct repeat_match {
    const struct repeat *repeat;
    ptrdiff_t lag;
    float score, nearness;
};

/* The lag at which a repeat best matches the row before the newest, and the share of that which it then explains. */
VECTORISED static struct repeat_match align(struct repeats *repeats, const struct repeat *repeat, float nearness)
{
    const struct split_spectrum *heard = &repeats->heard[ring(repeats, 1)], *attack = &repeat->attack;
    const float *weights = repeats->weights[ring(repeats, 1)];
    float complex cross[BAND_BINS] = {0};
    float correlation[MODEL_WINDOW] = {0}, own = 1e-30F, other = 1e-30F;
#pragma omp simd reduction(+ : own, other)
    for (size_t k = 0; k < SPAN_BINS; k++) {
        const float complex a = heard->real[k] + heard->imaginary[k] * I,
                            b = attack->real[k] + attack->imaginary[k] * I;
        cross[k] = times(a, conjf(b)) * (k % 2 ? -weights[k] : weights[k]); /* which puts lag 0 in the middle */
        own += weights[k] * squared_magnitude(a);
        other += weights[k] * squared_magnitude(b);
    }
    stft_add_inverse(repeats->correlator, cross, correlation);
    const float *lags = correlation + MODEL_WINDOW / 2 - MOST_LAG;
    float best = 0;
#pragma omp simd reduction(max : best)
    for (size_t i = 0; i < 2 * (size_t)MOST_LAG; i++)
        best = larger(fabsf(lags[i]), best);
    ptrdiff_t at = 0;
    while (fabsf(lags[at]) < best)
        at++;
    const float cosine = best * MODEL_WINDOW / 2 / sqrtf(own) / sqrtf(other);
    return (struct repeat_match){repeat, at - MOST_LAG, cosine * cosine, nearness};
}

/* Puts a match in the place of the worst neighbour, if it is better. */
static void admit(struct repeats *repeats, struct repeat_match match, float rise, float *scores)
{
    size_t worst = 0;
    for (size_t j = 1; j < NEIGHBOURS; j++)
        worst = scores[j] < scores[worst] ? j : worst;
    if (match.score <= scores[worst])
        return;
    scores[worst] = match.score;
    struct aligned_repeat *neighbour = &repeats->neighbours[worst];
    neighbour->repeat = match.repeat;
    neighbour->start = ATTACK_FRAME - match.lag + MODEL_HOP;
    neighbour->scale = match.nearness / match.repeat->loudness;
    neighbour->cosine = match.nearness / rise;
    neighbour->likeness = -1; /* until its rows are cut */
}

VECTORISED static void seek_neighbours(struct repeats *repeats)
{
    const float *now = repeats->loudness[ring(repeats, 1)], *before = repeats->loudness[ring(repeats, 5)];
    float rise[BANDS], nearness[MOST_REPEATS], scores[NEIGHBOURS];
    for (size_t b = 0; b < BANDS; b++)
        rise[b] = larger(now[b] - before[b] / 2, 0);
    const size_t count = repeats->count;
    for (size_t i = 0; i < count; i++) { /* the very event would only confirm itself */
        const bool same =
            i >= repeats->lasting && labs((long)(repeats->known[i].row - repeats->rows_heard)) < SAME_ROWS;
        nearness[i] = same ? -1 : vector_dot(rise, repeats->known[i].shape, BANDS);
    }
    for (size_t j = 0; j < NEIGHBOURS; j++)
        scores[j] = repeats->neighbours[j].repeat ? repeats->neighbours[j].likeness : 0;
    for (size_t tried = 0; tried < MIN(count, CANDIDATES); tried++) {
        const size_t nearest = vector_largest(nearness, count);
        if (nearness[nearest] > 0)
            admit(repeats, align(repeats, &repeats->known[nearest], nearness[nearest]),
                  sqrtf(vector_dot(rise, rise, BANDS)), scores);
        nearness[nearest] = -1;
    }
    for (struct aligned_repeat *neighbour = repeats->neighbours; neighbour < repeats->neighbours + NEIGHBOURS;
         neighbour++)
        for (size_t rows_ago = 0; neighbour->likeness < 0 && rows_ago < FITTED_ROWS; rows_ago++)
            cut_row(repeats, neighbour, rows_ago);
}

/* For each span, the weighted sum of a conj(b) over the fitted rows. */
VECTORISED static void correlate(const struct repeats *repeats, const struct split_spectrum *a,
                                 const struct split_spectrum *b, float complex sums[SPANS])
{
    float real[SPAN_BINS], imaginary[SPAN_BINS];
    for (size_t k = 0; k < SPAN_BINS; k++) {
        real[k] = imaginary[k] = 0;
#pragma GCC unroll 6
        for (size_t row = 0; row < FITTED_ROWS; row++) {
            const float weight = repeats->weights[row][k];
            real[k] += weight * (a[row].real[k] * b[row].real[k] + a[row].imaginary[k] * b[row].imaginary[k]);
            imaginary[k] += weight * (a[row].imaginary[k] * b[row].real[k] - a[row].real[k] * b[row].imaginary[k]);
        }
    }
    for (size_t span = 0; span < SPANS; span++) {
        const size_t first = SPAN_EDGES[span], count = SPAN_EDGES[span + 1] - first;
        sums[span] = vector_sum(real + first, count) + vector_sum(imaginary + first, count) * I;
    }
}

/* The normal equations of the fit, for each span. */
struct repeat_equations {
    size_t count;
    struct aligned_repeat *neighbours[NEIGHBOURS];
    float complex products[NEIGHBOURS][NEIGHBOURS][SPANS], targets[NEIGHBOURS][SPANS], energy[SPANS];
};

static void set_up(struct repeats *repeats, struct repeat_equations *e)
{
    correlate(repeats, repeats->heard, repeats->heard, e->energy);
    for (size_t i = 0; i < e->count; i++) {
        correlate(repeats, repeats->heard, e->neighbours[i]->spectra, e->targets[i]);
        for (size_t j = 0; j <= i; j++) {
            correlate(repeats, e->neighbours[j]->spectra, e->neighbours[i]->spectra, e->products[i][j]);
            for (size_t span = 0; span < SPANS; span++)
                e->products[j][i][span] = conjf(e->products[i][j][span]);
        }
        float explained = 0, total = 1e-9F;
        for (size_t span = 0; span < SPANS; span++) {
            explained += squared_magnitude(e->targets[i][span]) / (crealf(e->products[i][i][span]) + 1e-30F);
            total += crealf(e->energy[span]);
        }
        e->neighbours[i]->likeness = explained / total;
    }
}

/* Ridge regression, by Gauss and Seidel's sweeps. The kernel (the NL paper, eq. 20) sets how much each neighbour is
 * expected to contribute, and so how little its weight is shrunk. */
VECTORISED static void solve(const struct repeat_equations *e, float complex weights[NEIGHBOURS][SPANS])
{
    float kernel[NEIGHBOURS], best = 1e-9F;
    for (size_t i = 0; i < e->count; i++)
        best = larger(best, e->neighbours[i]->likeness);
    for (size_t i = 0; i < e->count; i++)
        kernel[i] = e->neighbours[i]->likeness / (KERNEL_SCALE * best);
    extension_probabilities(kernel, e->count);
    for (size_t sweep = 0; sweep < SWEEPS; sweep++)
        for (size_t i = 0; i < e->count; i++)
            for (size_t span = 0; span < SPANS; span++) {
                float complex rest = e->targets[i][span];
                for (size_t j = 0; j < e->count; j++)
                    rest -= j == i ? 0 : times(e->products[i][j][span], weights[j][span]);
                weights[i][span] =
                    rest * (kernel[i] / ((kernel[i] + SHRINKAGE) * crealf(e->products[i][i][span]) + 1e-30F));
            }
}

VECTORISED static void combine(const struct repeats *repeats, const struct repeat_equations *e,
                               float complex weights[NEIGHBOURS][SPANS], float complex *predicted, float *explained)
{
    for (size_t span = 0, b = 0; span < SPANS; span++) {
        float energy = 0;
        for (size_t i = 0; i < e->count; i++) {
            const struct split_spectrum *source = &e->neighbours[i]->spectra[ring(repeats, ROWS_AHEAD)];
            for (size_t k = SPAN_EDGES[span]; k < SPAN_EDGES[span + 1]; k++)
                predicted[k] += times(weights[i][span], source->real[k] + source->imaginary[k] * I);
            energy += crealf(times(conjf(weights[i][span]), e->targets[i][span]));
        }
        for (; b < BANDS && repeats->bands.centre[b] <= SPAN_EDGES[span + 1]; b++)
            explained[b] = energy / (crealf(e->energy[span]) + 1e-9F);
    }
}

/* One step from a new point into the graph, as the review extends one (eq. 8). */
VECTORISED static void average(const struct repeats *repeats, const struct repeat_equations *e,
                               struct expectation *expected)
{
    float kernel[NEIGHBOURS], per_bin[BAND_BINS][BAND_LANES] = {0}, per_band[BANDS][BAND_LANES];
    for (size_t i = 0; i < e->count; i++) {
        const struct split_spectrum *row = &e->neighbours[i]->spectra[ring(repeats, ROWS_AHEAD)];
        for (size_t k = 0; k < SPAN_BINS; k++)
            per_bin[k][i] = row->real[k] * row->real[k] + row->imaginary[k] * row->imaginary[k];
        expected->cosine = larger(expected->cosine, e->neighbours[i]->cosine);
        kernel[i] = e->neighbours[i]->cosine / SHAPE_SCALE;
    }
    extension_probabilities(kernel, e->count);
    bands_pool(&repeats->bands, per_bin, per_band);
    for (size_t i = 0; i < e->count; i++)
        for (size_t b = 0; b < BANDS; b++)
            expected->loudness[b] += kernel[i] * e->neighbours[i]->scale * loudness_of(per_band[b][i]);
}

void repeats_predict(struct repeats *repeats, const float complex spectrum[BAND_BINS], const float power[BANDS],
                     float level, float complex predicted[BAND_BINS], struct expectation *expected)
{
    take_row(repeats, spectrum, power, level);
    for (struct aligned_repeat *neighbour = repeats->neighbours; neighbour < repeats->neighbours + NEIGHBOURS;
         neighbour++) {
        neighbour->start += MODEL_HOP;
        if (neighbour->start >= (REPEAT_ROWS + ROWS_AHEAD) * MODEL_HOP)
            neighbour->repeat = NULL;
        if (neighbour->repeat)
            cut_row(repeats, neighbour, 0);
    }
    const float novelty = repeats->novelty[ring(repeats, 1)];
    if (novelty > larger(repeats->novelty[ring(repeats, 2)], LEAST_NOVELTY * loudness_of(level)) &&
        novelty >= repeats->novelty[ring(repeats, 0)])
        seek_neighbours(repeats);

    struct repeat_equations equations = {0};
    for (size_t j = 0; j < NEIGHBOURS; j++)
        if (repeats->neighbours[j].repeat)
            equations.neighbours[equations.count++] = &repeats->neighbours[j];
    memset(predicted, 0, BAND_BINS * sizeof *predicted);
    *expected = (struct expectation){0};
    if (!equations.count)
        return;
    float complex weights[NEIGHBOURS][SPANS] = {0};
    set_up(repeats, &equations);
    solve(&equations, weights);
    combine(repeats, &equations, weights, predicted, expected->explained);
    average(repeats, &equations, expected);
}

/* The place for the next repeat, or NULL if it is not kept (Vitter's algorithm R). */
static struct repeat *find_place(struct repeats *repeats)
{
    const size_t room = repeats->learning == LEARN_EXAMPLES ? MOST_REPEATS / 2 : MOST_REPEATS - repeats->lasting;
    const size_t offered = ++repeats->offered;
    const size_t rivals = repeats->learning == LEARN_LATEST ? MIN(offered, 2 * room) : offered;
    const size_t drawn = offered <= room ? offered - 1 : random_bits(&(struct random){offered}) % rivals;
    if (drawn >= room || repeats->learning == LEARN_NOTHING)
        return NULL;
    repeats->count = MAX(repeats->count, repeats->lasting + drawn + 1);
    return &repeats->known[repeats->lasting + drawn];
}

/* At one level, so that the sums of the fit stay in range whatever the sound's. */
static void keep(struct repeats *repeats, struct repeat *repeat)
{
    const float *recent = memcpy(repeat->samples, repeats->recent, sizeof repeat->samples);
    vector_scale(repeat->samples, 1 / sqrtf(vector_dot(recent, recent, REPEAT_FRAMES) + 1e-30F), REPEAT_FRAMES);
    const float complex *attack = stft_forward(repeats->stft, repeat->samples + ATTACK_FRAME);
    split(attack, 1, &repeat->attack);
    float per_bin[BAND_BINS][BAND_LANES] = {0}, per_band[BANDS][BAND_LANES];
    for (size_t k = 0; k < BAND_BINS; k++)
        per_bin[k][0] = squared_magnitude(attack[k]);
    bands_pool(&repeats->bands, per_bin, per_band);
    for (size_t b = 0; b < BANDS; b++)
        repeat->shape[b] = loudness_of(per_band[b][0] + LEAST_POWER);
    repeat->loudness = sqrtf(vector_dot(repeat->shape, repeat->shape, BANDS));
    vector_scale(repeat->shape, 1 / repeat->loudness, BANDS);
    memset(repeats->mean_shape, 0, sizeof repeats->mean_shape);
    for (size_t i = 0; i < repeats->count; i++)
        vector_add(repeats->mean_shape, 1 / (float)repeats->count, repeats->known[i].shape, BANDS);
    repeat->row = repeats->rows_learnt - (REPEAT_ROWS - 1 - PEAK_ROW);
}

void repeats_learn(struct repeats *repeats, const float complex transient[BAND_BINS], bool peaked)
{
    slide(repeats->recent, REPEAT_FRAMES, MODEL_HOP);
    stft_add_inverse(repeats->stft, transient, repeats->recent + REPEAT_FRAMES - MODEL_WINDOW);
    repeats->rows_learnt++;
    repeats->peaks = (repeats->peaks | peaked) << 1;
    struct repeat *place = repeats->peaks >> (REPEAT_ROWS - 1 - PEAK_ROW) & 1 ? find_place(repeats) : NULL;
    if (place)
        keep(repeats, place);
}
