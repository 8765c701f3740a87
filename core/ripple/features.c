#include "core/ripple/features.h"

#include "core/matrix.h"
#include "core/vector.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>

/* A run of equal bands. They are narrow at the bottom, where the wavelength changes fastest. */
struct tier {
    bool of_ripple;
    size_t first_bin, bin_step, bands, points;
};

static const struct tier tiers[] = {
    {true, 19, 1, 4, 48},                      /* 100 to 1100 Hz */
    {true, 211, 1, 5, 96},                     /* to 3600 Hz, which a recording at 8 kHz still has */
    {true, 691, 1, 5, 144},                    /* to 7350 Hz */
    {false, 24, SPECTRUM_OUTLINE_BINS, 8, 15}, /* 125 to 7560 Hz */
};
enum { TIERS = COUNT_OF(tiers), MOST_BAND_POINTS = 144, MOST_TIER_POINTS = 720 };

static const double BIN_HZ = (double)CUE_RATE_HZ / SPECTRUM_WINDOW_FRAMES;
static const double ripple_delays_ms[] = {4, 14, 28, 48, 96}, outline_delays_ms[] = {0, 1.5, 4.2};

/* The outline is taken relative to its mean over these first bands, which every usable recording has. */
enum { LEVEL_BANDS = 3 };

/* Filled once, by fill_tables. */
static struct cell cells[CELLS];
static float cosines[TIERS][MOST_BAND_POINTS * MOST_BAND_POINTS]; /* points x coefficients */
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static size_t coefficient_at(const struct tier *tier, double delay_ms)
{
    const double coefficient = ceil(2e-3 * delay_ms * (double)(tier->points * tier->bin_step) * BIN_HZ - 1e-6);
    return MIN((size_t)coefficient, tier->points);
}

static struct cell lay_out_cell(size_t index)
{
    size_t first = 0;
    for (const struct tier *tier = tiers;; first += tier->bands * tier->points, tier++) {
        const double *edges_ms = tier->of_ripple ? ripple_delays_ms : outline_delays_ms;
        const size_t delays = (tier->of_ripple ? COUNT_OF(ripple_delays_ms) : COUNT_OF(outline_delays_ms)) - 1;
        if (index >= tier->bands * delays) {
            index -= tier->bands * delays;
            continue;
        }
        const size_t band = index / delays, delay = index % delays, from = coefficient_at(tier, edges_ms[delay]);
        const double low_hz = BIN_HZ * (double)(tier->first_bin + band * tier->points * tier->bin_step);
        const double width_hz = BIN_HZ * (double)((tier->points - 1) * tier->bin_step);
        return (struct cell){.first = first + band * tier->points + from,
                             .width = coefficient_at(tier, edges_ms[delay + 1]) - from,
                             .centre_hz = low_hz + width_hz / 2,
                             .top_hz = low_hz + width_hz,
                             .of_ripple = tier->of_ripple,
                             .delay = delay};
    }
}

/* The orthonormal DCT-II. */
static void fill_cosines(size_t points, float *table)
{
    const size_t period = 4 * points;
    assert(period > 0 && period <= 4 * MOST_BAND_POINTS);
    float turn[4 * MOST_BAND_POINTS] = {0};
    for (size_t i = 0; i < period; i++)
        turn[i] = (float)(sqrt(2 / (double)points) * cos(2 * M_PI * (double)i / (double)period));
    for (size_t n = 0; n < points; n++)
        for (size_t q = 0; q < points; q++)
            table[n * points + q] = q ? turn[q * (2 * n + 1) % period] : turn[0] * (float)M_SQRT1_2;
}

static void fill_tables(void)
{
    for (size_t c = 0; c < CELLS; c++)
        cells[c] = lay_out_cell(c);
    for (size_t t = 0; t < TIERS; t++)
        fill_cosines(tiers[t].points, cosines[t]);
}

struct cell features_cell(size_t index)
{
    assert(index < CELLS);
    pthread_once(&tables_once, fill_tables);
    return cells[index];
}

static struct matrix cosines_of(const struct tier *tier)
{
    pthread_once(&tables_once, fill_tables);
    return matrix_view(cosines[tier - tiers], tier->points, tier->points);
}

VECTORISED static void read_curve(const float *restrict curve, float first, float step, int count,
                                  float *restrict points)
{
    for (int i = 0; i < count; i++) {
        const float at = first + step * (float)i;
        const int below = (int)at;
        points[i] = curve[below] + (at - (float)below) * (curve[below + 1] - curve[below]);
    }
}

/* From a tier's points, which it may change, to its values. */
static void transform(const struct tier *tier, float *points, float *values)
{
    if (!tier->of_ripple) {
        const float level = vector_sum(points, LEVEL_BANDS * tier->points) / (float)(LEVEL_BANDS * tier->points);
        for (size_t i = 0; i < tier->bands * tier->points; i++)
            points[i] -= level;
    }
    matrix_multiply(1, matrix_view(points, tier->bands, tier->points), AS_IS, cosines_of(tier), AS_IS, 0,
                    matrix_view(values, tier->bands, tier->points));
}

static void transform_back(const struct tier *tier, const float *values, float *points)
{
    float coefficients[MOST_TIER_POINTS];
    memcpy(coefficients, values, tier->bands * tier->points * sizeof *values);
    matrix_multiply(1, matrix_view(coefficients, tier->bands, tier->points), AS_IS, cosines_of(tier), TRANSPOSED, 0,
                    matrix_view(points, tier->bands, tier->points));
}

void features_extract(const struct spectrum *spectrum, double stretch, size_t count, float *values)
{
    assert(fabs(stretch) <= FEATURES_MOST_STRETCH);
    for (size_t t = 0, first = 0; t < TIERS && first < count; first += tiers[t].bands * tiers[t].points, t++) {
        const struct tier *tier = &tiers[t];
        const double scale = (1 + stretch) * (tier->of_ripple ? SPECTRUM_OVERSAMPLING : 1);
        float points[MOST_TIER_POINTS] = {0};
        read_curve(tier->of_ripple ? spectrum->ripple : spectrum->outline, (float)(scale * (double)tier->first_bin),
                   (float)(scale * (double)tier->bin_step), (int)(tier->bands * tier->points), points);
        transform(tier, points, values + first);
    }
}

void features_add_hiss(float share, float *values)
{
    const struct tier *tier = &tiers[TIERS - 1];
    const size_t length = tier->bands * tier->points;
    float points[MOST_TIER_POINTS];
    transform_back(tier, values + FEATURES - length, points);
    for (size_t i = 0; i < length; i++)
        points[i] = quick_exp(smaller(larger(points[i], -40), 40));
    const float hiss = share * vector_sum(points, length) / (float)length;
    for (size_t i = 0; i < length; i++)
        points[i] = quick_log(points[i] + hiss);
    transform(tier, points, values + FEATURES - length);
}

void features_pattern(const float *values, double stretch, float *pattern)
{
    memset(pattern, 0, SPECTRUM_BINS * sizeof *pattern);
    for (const struct tier *tier = tiers; tier->of_ripple; values += tier->bands * tier->points, tier++) {
        const size_t length = tier->bands * tier->points;
        float points[MOST_TIER_POINTS];
        transform_back(tier, values, points);
        for (size_t i = 0; i < length; i++) {
            const float at = (float)(1 + stretch) * (float)(tier->first_bin + i);
            const size_t below = (size_t)at;
            pattern[below] += ((float)below + 1 - at) * points[i];
            pattern[below + 1] += (at - (float)below) * points[i];
        }
    }
}
