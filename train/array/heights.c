#include "train/array/heights.h"

#include "core/random.h"
#include "train/array/responses.h"

enum {
    BAND_BINS = 10, /* over which the ripple of single echoes averages out */
    BANDS = ARRAY_BINS / BAND_BINS,
    DISTANCES = 800, /* millimetres */
    STARTS = 12,
    SWEEPS = 10,
    SCANNED_VALUES = 24,
};

/* Heights are believed if they leave this share of the misfit that a flat array does, and under this much in all.
 * Three capsules have as many distances as unknowns, and need its square. */
#define MISFIT_SHARE 0.5F
#define MOST_MISFIT 0.1F
/* Capsules that are far apart have next to no coherence, and would fit as well further apart. So a prior doubles the
 * misfit where the pairs differ in height by this much. */
#define TALL_M 0.3F

/* The coherences between two capsules, in each band. */
struct pair {
    float level_m; /* the distance that the model has */
    float heard[BANDS], direct[BANDS];
};

struct coherences {
    size_t channels, bands;
    struct pair pairs[ARRAY_MOST_CHANNELS][ARRAY_MOST_CHANNELS]; /* under the diagonal */
    float diffuse[DISTANCES][BANDS];
};

/* With the phases that the channels have from every direction taken out. */
static float real_coherence(const struct array_model *model, const cpack *covariance, size_t k, size_t i, size_t j)
{
    const size_t channels = model->channels;
    const float *latency_m = model->header->geometry.latency_m;
    const float turn = (float)array_wave_number(k) * (latency_m[j] - latency_m[i]);
    const float complex own =
        array_remainder(model, i, 0)[k] * conjf(array_remainder(model, j, 0)[k]) * cexpf(I * turn);
    const float power =
        crealf(covariance_at(covariance, channels, k, i, i) * covariance_at(covariance, channels, k, j, j));
    return crealf(covariance_at(covariance, channels, k, i, j) * conjf(own)) / (cabsf(own) * sqrtf(power) + 1e-12F);
}

static void tabulate(const struct array_model *model, const cpack *heard, const cpack *direct,
                     struct coherences *coherences)
{
    const struct geometry *geometry = &model->header->geometry;
    for (size_t k = 0; k < coherences->bands * BAND_BINS; k++) {
        for (size_t d = 0; d < DISTANCES; d++) {
            const float phase = (float)array_wave_number(k) * (float)d / 1000;
            coherences->diffuse[d][k / BAND_BINS] += (d ? sinf(phase) / phase : 1) / BAND_BINS;
        }
        for (size_t i = 0; i < model->channels; i++)
            for (size_t j = 0; j < i; j++) {
                struct pair *pair = &coherences->pairs[i][j];
                pair->level_m = sqrtf(vector_squared_distance(geometry->place_m[i], geometry->place_m[j], 2));
                pair->heard[k / BAND_BINS] += real_coherence(model, heard, k, i, j) / BAND_BINS;
                pair->direct[k / BAND_BINS] += real_coherence(model, direct, k, i, j) / BAND_BINS;
            }
    }
}

/* The mean square, with the reverberant share fitted for the bass and for the treble. The room's sound goes round a
 * shell, so its level distances are longer by a factor. */
VECTORISED static float misfit_of(const struct coherences *coherences, const float *heights_m, float stretch)
{
    float heard_heard[BANDS] = {0}, heard_diffuse[BANDS] = {0}, diffuse_diffuse[BANDS] = {0}, sum = 0;
    float rises_m2 = 0;
    for (size_t i = 0; i < coherences->channels; i++)
        for (size_t j = 0; j < i; j++) {
            const struct pair *pair = &coherences->pairs[i][j];
            const float level_m = stretch * pair->level_m, rise_m = heights_m[i] - heights_m[j];
            rises_m2 += rise_m * rise_m;
            const float at = smaller(1000 * sqrtf(level_m * level_m + rise_m * rise_m), DISTANCES - 2);
            const float *nearer = coherences->diffuse[(size_t)at], *further = coherences->diffuse[(size_t)at + 1];
            const float past = at - (float)(size_t)at;
            for (size_t b = 0; b < BANDS; b++) {
                const float heard = pair->heard[b] - pair->direct[b];
                const float diffuse = nearer[b] + past * (further[b] - nearer[b]) - pair->direct[b];
                heard_heard[b] += heard * heard;
                heard_diffuse[b] += heard * diffuse;
                diffuse_diffuse[b] += diffuse * diffuse;
            }
        }
    for (size_t first = 0; first < BANDS; first += BANDS / 2) {
        const float shared = vector_sum(heard_diffuse + first, BANDS / 2);
        const float whole = vector_sum(diffuse_diffuse + first, BANDS / 2) + PACK_TINY;
        const float share = smaller(larger(shared / whole, 0), 1);
        sum += vector_sum(heard_heard + first, BANDS / 2) + share * (share * whole - 2 * shared);
    }
    const float pairs = (float)triangle(coherences->channels - 1);
    return (1 + rises_m2 / pairs / (TALL_M * TALL_M)) * sum / (pairs * (float)coherences->bands);
}

/* Moves one capsule after another to its best height, within an ever shorter reach. Returns the misfit. */
static float descend(const struct coherences *coherences, float *heights_m, float stretch, float reach_m)
{
    float least = INFINITY;
    for (size_t sweep = 0; sweep < SWEEPS; sweep++)
        for (float *height_m = heights_m; height_m < heights_m + coherences->channels; height_m++) {
            const float middle_m = *height_m;
            float best_m = middle_m;
            for (int i = -SCANNED_VALUES / 2; i <= SCANNED_VALUES / 2; i++) {
                *height_m = middle_m + reach_m * powf(0.7F, (float)sweep) * (float)(2 * i) / SCANNED_VALUES;
                const float misfit = misfit_of(coherences, heights_m, stretch);
                if (misfit < least) {
                    least = misfit;
                    best_m = *height_m;
                }
            }
            *height_m = best_m;
        }
    return least;
}

void heights_find(const struct array_clouds *clouds, const struct sighting *sightings, size_t count, float shell,
                  const struct steering *steering, struct geometry *geometry)
{
    const size_t channels = clouds->channels;
    if (channels == 2) /* a height would sound like a shell */
        return;
    struct coherences coherences = {channels, .bands = MAX(steering->model->header->bins / BAND_BINS, 1)};
    cpack *direct = memset(clouds->scratch, 0, ARRAY_PACKS * triangle(channels) * sizeof(cpack));
    for (size_t n = 0; n < count; n++)
        responses_add(steering, sightings[n].s, direct);
    tabulate(steering->model, clouds->reverberant, direct, &coherences);

    const float span_m = (float)geometry_span_m(geometry), stretch = 1 + shell / 3;
    float heights_m[ARRAY_MOST_CHANNELS] = {0}, flat = INFINITY;
    for (int step = -4; step <= 4; step++)
        flat = smaller(misfit_of(&coherences, heights_m, stretch + (float)step * (1 + 3 * shell) / 80), flat);
    float least = smaller(powf(MISFIT_SHARE, channels > 3 ? 1 : 2) * flat, MOST_MISFIT * MOST_MISFIT);
    struct random random = {1};
    for (size_t start = 0; start < STARTS; start++) {
        random_noise(&random, span_m / 4, heights_m, channels);
        const float misfit = descend(&coherences, heights_m, stretch, span_m);
        const float mean_m = vector_sum(heights_m, channels) / (float)channels;
        for (size_t m = 0; misfit < least && m < channels; m++)
            geometry->place_m[m][2] = (heights_m[m] - mean_m) / stretch;
        least = smaller(misfit, least);
    }
}
