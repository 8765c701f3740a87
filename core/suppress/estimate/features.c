#include "core/suppress/estimate/features.h"

#include "core/memory.h"
#include "core/suppress/framing.h"
#include "core/vector.h"

/* Times are in rows, and logarithms are natural ones of powers. */
static const double LEVEL_ROWS = 400;
static const float RECENT_ROWS = 8;
static const float USUAL_ROWS = 150;
static const float FLOOR_SMOOTHING_ROWS = 6;
static const float FLOOR_RISE = 0.008F; /* 4 dB a second */
static const float LOG_RANGE = 14;      /* 60 dB under the level, all is silence */

bool features_are_silent(const struct band_features *features)
{
    return vector_sum(features->power, BANDS) < LEAST_POWER &&
           vector_sum(features->rise, BANDS) < loudness_of(LEAST_POWER);
}

float features_steadiness(const struct band_features *features)
{
    return vector_dot(features->power, features->values[FEATURES - 1], BANDS) /
           (vector_sum(features->power, BANDS) + LEAST_POWER);
}

void feature_meter_init(struct feature_meter *meter)
{
    memset(meter, 0, sizeof *meter);
    bands_init(&meter->bands);
    for (size_t row = 0; row < ROWS_HEARD; row++)
        for (size_t b = 0; b < BANDS; b++)
            meter->rows[row].log_power[b] = logf(LEAST_POWER);
}

/* Counted from the row that is being described. */
static struct heard_row *heard(struct feature_meter *meter, int offset)
{
    return &meter->rows[(meter->rows_heard + (size_t)(ROWS_HEARD - ROWS_AHEAD + offset)) % ROWS_HEARD];
}

/* a conj(b), without the care for infinities that keeps C's own product from vectorising. */
static inline float complex times_conjugate(float complex a, float complex b)
{
    return crealf(a) * crealf(b) + cimagf(a) * cimagf(b) + (cimagf(a) * crealf(b) - crealf(a) * cimagf(b)) * I;
}

/* From one bin to the next, the phase of a click turns by its place in the window. */
VECTORISED static void measure(const struct bands *bands, struct heard_row *row)
{
    float power[BAND_BINS], real[BAND_BINS] = {0}, imaginary[BAND_BINS] = {0}, pair_power[BAND_BINS] = {0};
    for (size_t k = 0; k < BAND_BINS; k++)
        power[k] = squared_magnitude(row->spectrum[k]);
    for (size_t k = 0; k + 1 < BAND_BINS; k++) {
        const float complex turn = times_conjugate(row->spectrum[k], row->spectrum[k + 1]);
        real[k] = -crealf(turn);
        imaginary[k] = -cimagf(turn);
        pair_power[k] = (power[k] + power[k + 1]) / 2;
    }
    float scale[BANDS];
    bands_pool(bands, power, row->power);
    bands_pool(bands, real, row->centring);
    bands_pool(bands, imaginary, row->lateness);
    bands_pool(bands, pair_power, scale);
    for (size_t b = 0; b < BANDS; b++) {
        row->log_power[b] = quick_log(row->power[b] + LEAST_POWER);
        row->centring[b] /= scale[b] + LEAST_POWER;
        row->lateness[b] /= scale[b] + LEAST_POWER;
    }
}

static float mean_power(const struct feature_meter *meter, const struct heard_row *row)
{
    return vector_dot(row->power, meter->bands.width, BANDS) / BAND_BINS + LEAST_POWER;
}

/* The level is that of the sound while there is some, which pauses hardly lower: (sum p / sum sqrt p)^2. */
VECTORISED static void track(struct feature_meter *meter, const struct heard_row *row)
{
    const double power = mean_power(meter, row);
    meter->level_power += power - meter->level_power / LEVEL_ROWS;
    meter->level_amplitude += sqrt(power) - meter->level_amplitude / LEVEL_ROWS;
    const float rows = (float)++meter->rows_tracked;
    const float rise = rows <= FLOOR_SMOOTHING_ROWS ? INFINITY : FLOOR_RISE;
    for (size_t b = 0; b < BANDS; b++) {
        const float power_now = row->power[b] + LEAST_POWER;
        /* It falls at once after a loud sound, so that a short pause is enough to find the floor. */
        const float last = smaller(meter->smoothed_power[b], 30 * power_now);
        meter->smoothed_power[b] = last + (power_now - last) / smaller(rows, FLOOR_SMOOTHING_ROWS);
        meter->log_floor[b] = smaller(meter->log_floor[b] + rise, quick_log(meter->smoothed_power[b]));
        meter->log_recent[b] += (row->log_power[b] - meter->log_recent[b]) / smaller(rows, RECENT_ROWS);
        meter->log_usual[b] += (row->log_power[b] - meter->log_usual[b]) / smaller(rows, USUAL_ROWS);
    }
}

/* 1 where the phase advances steadily through the row, as that of a held partial does. */
VECTORISED static void measure_steadiness(struct feature_meter *meter, float *steadiness)
{
    const float complex *before = heard(meter, -ROWS_AHEAD)->spectrum, *now = heard(meter, 0)->spectrum,
                        *after = heard(meter, ROWS_AHEAD)->spectrum;
    float cosine[BAND_BINS];
    for (size_t k = 0; k < BAND_BINS; k++) {
        const float complex first = times_conjugate(now[k], before[k]), second = times_conjugate(after[k], now[k]);
        const float scale =
            1 / (squared_magnitude(before[k]) + squared_magnitude(now[k]) + squared_magnitude(after[k]) + LEAST_POWER);
        cosine[k] =
            9 * (scale * crealf(first) * scale * crealf(second) + scale * cimagf(first) * scale * cimagf(second));
    }
    bands_pool(&meter->bands, cosine, steadiness);
}

static inline void compare(const float *log_power, const float *reference, float least, float *feature)
{
    for (size_t b = 0; b < BANDS; b++)
        feature[b] = squashed(larger(log_power[b], least) - larger(reference[b], least));
}

/* The values of the bands so many further up, with the outermost standing in for those that are missing. */
static inline void shift(const float *values, int by, float *shifted)
{
    for (int b = 0; b < BANDS; b++)
        shifted[b] = values[MIN(MAX(b + by, 0), BANDS - 1)];
}

static inline void widen(const float *values, float *wide)
{
    enum { REACH = 3 };
    float padded[BANDS + 2 * REACH];
    for (int b = 0; b < BANDS + 2 * REACH; b++)
        padded[b] = values[MIN(MAX(b - REACH, 0), BANDS - 1)];
    memset(wide, 0, BANDS * sizeof *wide);
    for (size_t first = 0; first <= 2 * (size_t)REACH; first++)
        vector_add(wide, 1.F / (2 * REACH + 1), padded + first, BANDS);
}

VECTORISED static void describe(struct feature_meter *meter, struct band_features *features)
{
    const struct heard_row *row = heard(meter, 0);
    const float *now = row->log_power;
    const float log_level = meter->rows_tracked ? 2 * logf((float)(meter->level_power / meter->level_amplitude))
                                                : logf(mean_power(meter, heard(meter, ROWS_AHEAD)));
    const float least = log_level - LOG_RANGE;
    float(*feature)[BANDS] = features->values, other[BANDS];
    memcpy(features->power, row->power, sizeof row->power);
    for (size_t b = 0; b < BANDS; b++)
        features->rise[b] = loudness_of(larger(heard(meter, 1)->power[b] - heard(meter, -3)->power[b], 0));
    for (size_t b = 0; b < BANDS; b++)
        (*feature)[b] = (smaller(larger(now[b], least), log_level + LOG_RANGE) - log_level + 4) / 4;
    compare(heard(meter, 2)->log_power, now, least, *++feature);
    compare(now, meter->rows_tracked ? meter->log_floor : now, least, *++feature);
    for (int offset = 1; offset >= 0; offset--) {
        const struct heard_row *timed = heard(meter, offset);
        for (size_t b = 0; b < BANDS; b++) {
            feature[1][b] = 3 * timed->centring[b] - 2; /* noise gives two thirds */
            feature[2][b] = 2 * timed->lateness[b];
        }
        feature += 2;
    }
    static const int row_offsets[] = {-4, -2, -1, 1}, band_offsets[] = {-2, -1, 1, 2};
    for (size_t i = 0; i < COUNT_OF(row_offsets); i++) {
        compare(heard(meter, row_offsets[i])->log_power, now, least, *++feature);
        shift(now, band_offsets[i], other);
        compare(other, now, least, *++feature);
    }
    compare(meter->rows_tracked ? meter->log_recent : now, now, least, *++feature);
    compare(meter->rows_tracked ? meter->log_usual : now, now, least, *++feature);
    compare(now, heard(meter, -3)->log_power, least, other);
    widen(other, *++feature);
    widen(features->values[2], *++feature);
    measure_steadiness(meter, *++feature);
}

void feature_meter_hear(struct feature_meter *meter, const float complex *spectrum, size_t bins, bool muted,
                        struct band_features *features)
{
    meter->rows_heard++;
    struct heard_row *newest = heard(meter, ROWS_AHEAD);
    memcpy(newest->spectrum, spectrum, MIN(bins, BAND_BINS) * sizeof *spectrum);
    measure(&meter->bands, newest);
    if (!muted)
        track(meter, newest);
    describe(meter, features);
}
