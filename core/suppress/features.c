#include "core/suppress/features.h"

#include "core/memory.h"
#include "core/vector.h"

/* Times are in rows, and logarithms are natural ones of powers. */
static const float RECENT_ROWS = 8;
static const float FLOOR_SMOOTHING_ROWS = 6;
static const float SETTLING_ROWS = 40;  /* after which a vowel has mostly shown that it is no floor */
static const float FLOOR_RISE = 0.008F; /* 4 dB a second */
static const float LOG_RANGE = 14;      /* 60 dB under the level, all is silence */
static const float ROUNDING = 1e-12F;   /* the share of a constant offset's power that the transform spills */
static const float PITCH_ROWS = 4;
static const float COMB_PERIODS[TAP_REPEAT - TAP_COMBS] = {2, 1, -1};

enum { PITCH_BINS = 96, SHORTEST_PERIOD = MODEL_HOP / 2, LONGEST_PERIOD = ROWS_AHEAD * MODEL_HOP - 2 };

void feature_meter_init(struct feature_meter *meter, struct stft *correlator)
{
    static const float complex quarter_turns[HOPS_PER_WINDOW] = {1, I, -1, -I};
    memset(meter, 0, sizeof *meter);
    meter->correlator = correlator;
    bands_init(&meter->bands);
    for (size_t k = 0; k < BAND_BINS; k++)
        meter->hop_turn[k] = quarter_turns[k % HOPS_PER_WINDOW];
    for (size_t row = 0; row < ROWS_HEARD; row++)
        for (size_t b = 0; b < BANDS; b++)
            meter->rows[row].log_power[b] = logf(LEAST_POWER);
}

/* Counted from the row that is being described. */
static inline struct heard_row *heard(struct feature_meter *meter, int offset)
{
    return &meter->rows[(meter->rows_heard + (size_t)(ROWS_HEARD - ROWS_AHEAD + offset)) % ROWS_HEARD];
}

/* How far the phase has turned from one value to another, as a number of magnitude 1. */
static inline float complex turn_between(float complex from, float complex to)
{
    return times(to, conjf(from)) * (1 / (sqrtf(squared_magnitude(from)) * sqrtf(squared_magnitude(to)) + LEAST_POWER));
}

/* From one bin to the next, the phase of a click turns by its place in the window. */
VECTORISED static void measure(struct feature_meter *meter, struct heard_row *row)
{
    const float complex *now = row->spectrum, *last = heard(meter, ROWS_AHEAD - 1)->spectrum,
                        *before = heard(meter, ROWS_AHEAD - 2)->spectrum;
    float per_bin[BAND_BINS][BAND_LANES], per_band[BANDS][BAND_LANES];
#pragma omp simd
    for (size_t k = 0; k < BAND_BINS; k++) {
        const float complex across = times(now[k], conjf(now[k + 1]));
        const float complex along = times(now[k], conjf(times(last[k], meter->hop_turn[k])));
        const float power = squared_magnitude(now[k]);
        per_bin[k][0] = power;
        per_bin[k][1] = -crealf(across);
        per_bin[k][2] = -cimagf(across);
        per_bin[k][3] = (power + squared_magnitude(now[k + 1])) / 2;
        per_bin[k][4] = cimagf(along);
        per_bin[k][5] = (power + squared_magnitude(last[k])) / 2;
        per_bin[k][6] = squared_magnitude(now[k] - times(last[k], turn_between(before[k], last[k])));
        per_bin[k][7] = 0;
    }
    bands_pool(&meter->bands, per_bin, per_band);
    for (size_t b = 0; b < BANDS; b++) {
        const float *mean = per_band[b];
        row->power[b] = mean[0];
        row->log_power[b] = quick_log(mean[0] + LEAST_POWER);
        row->centring[b] = mean[1] / (mean[3] + LEAST_POWER);
        row->lateness[b] = mean[2] / (mean[3] + LEAST_POWER);
        row->drift[b] = mean[4] / (mean[5] + LEAST_POWER);
        row->surprise[b] = mean[6] / (mean[5] + LEAST_POWER);
    }
}

/* The floor passes over the rows about a mute, whose windows are partly empty. */
VECTORISED static void track(struct feature_meter *meter, bool muted)
{
    const struct heard_row *newest = heard(meter, ROWS_AHEAD), *row = heard(meter, -1);
    for (size_t b = 0; b < BANDS; b++)
        meter->log_recent[b] +=
            (newest->log_power[b] - meter->log_recent[b]) / smaller((float)meter->rows_sounding, RECENT_ROWS);
    if (muted)
        return;
    const float rows = (float)++meter->rows_tracked, rise = rows <= FLOOR_SMOOTHING_ROWS ? INFINITY : FLOOR_RISE;
    for (size_t b = 0; b < BANDS; b++) {
        const float power = row->power[b] + LEAST_POWER;
        /* It falls at once after a loud sound, so that a short pause is enough to find the floor. */
        const float last = smaller(meter->smoothed_power[b], 30 * power);
        meter->smoothed_power[b] = last + (power - last) / smaller(rows, FLOOR_SMOOTHING_ROWS);
        meter->log_floor[b] = smaller(meter->log_floor[b] + rise, quick_log(meter->smoothed_power[b]));
    }
}

/* The classifier's hop is two rows. */
VECTORISED static void classify(struct feature_meter *meter, const float complex *spectrum)
{
    if (meter->rows_sounding % (KIND_HOP_FRAMES / MODEL_HOP) == 0)
        return;
    float power[KIND_BINS];
    for (size_t k = 0; k < KIND_BINS; k++)
        power[k] = squared_magnitude(spectrum[k]);
    kind_classify(&meter->classifier, power, meter->kinds);
}

struct pitch_estimate {
    float period_frames; /* or a multiple of it */
    float strength;      /* up to about 1 */
};

/* The lag near one hop at which the last few rows best match those before them. Each row has the same say, and its
 * spectrum is half flattened, so that neither a click nor one harmonic decides. */
VECTORISED static struct pitch_estimate find_pitch(struct feature_meter *meter)
{
    struct heard_row *newest = heard(meter, ROWS_AHEAD);
    const float complex *last = heard(meter, ROWS_AHEAD - 1)->flattened;
    float *flattened = (float *)newest->flattened, correlation[MODEL_WINDOW] = {0};
    for (size_t k = 0; k < PITCH_BINS; k++)
        newest->flattened[k] =
            newest->spectrum[k] * (1 / loudness_of(squared_magnitude(newest->spectrum[k]) + LEAST_POWER));
    const size_t count = 2 * (size_t)PITCH_BINS;
    vector_scale(flattened, 1 / sqrtf(vector_dot(flattened, flattened, count) + LEAST_POWER), count);
    for (size_t k = 0; k < PITCH_BINS; k++) { /* turned, so that the lags count from 0 */
        const float complex cross = times(newest->flattened[k], conjf(times(last[k], meter->hop_turn[k])));
        meter->cross_spectrum[k] += (cross + LEAST_POWER - meter->cross_spectrum[k]) * (1 / PITCH_ROWS);
    }
    stft_add_inverse(meter->correlator, meter->cross_spectrum, correlation);
    const size_t lag =
        SHORTEST_PERIOD + vector_largest(correlation + SHORTEST_PERIOD, LONGEST_PERIOD - SHORTEST_PERIOD);
    const float *peak = correlation + lag, bend = larger(2 * peak[0] - peak[-1] - peak[1], 1e-12F);
    return (struct pitch_estimate){(float)lag + smaller(larger((peak[1] - peak[-1]) / (2 * bend), -0.5F), 0.5F),
                                   *peak * MODEL_WINDOW / 2};
}

/* exp(-i w frames) for each bin's frequency w, by doubling. */
static inline void make_delay(float frames, float complex *delay)
{
    float complex step = cexpf(-2 * (float)M_PI * frames / MODEL_WINDOW * I);
    delay[0] = 1;
    for (size_t done = 1; done < BAND_BINS; done *= 2, step = times(step, step))
        for (size_t k = 0; k < MIN(done, BAND_BINS - done); k++)
            delay[done + k] = times(delay[k], step);
}

/* The sound so many frames ago lies between two rows, which are moved to it and blended. */
VECTORISED static void make_comb(struct feature_meter *meter, float lag_frames, float complex *restrict comb)
{
    const int hops = (int)floorf(lag_frames / MODEL_HOP);
    const float further = lag_frames / MODEL_HOP - (float)hops;
    const float complex *near = heard(meter, -hops)->spectrum, *far = heard(meter, -hops - 1)->spectrum;
    const float complex *now = heard(meter, 0)->spectrum;
    make_delay(lag_frames - (float)(hops * MODEL_HOP), comb);
    for (size_t k = 0; k < BAND_BINS; k++)
        comb[k] = times(comb[k], (1 - further) * near[k] + further * times(far[k], meter->hop_turn[k])) - now[k];
}

/* For each band: how the row compares with its taps and with the partials of 24 ms ago had they gone on, whether it
 * lies on the pitch's harmonics, and whether its phase advances as a held partial's does. */
VECTORISED static void weigh_taps(struct feature_meter *meter, const float complex *delay,
                                  float complex (*taps)[BAND_BINS], float (*per_band)[BAND_LANES])
{
    const float complex *before = heard(meter, -ROWS_AHEAD)->spectrum, *now = heard(meter, 0)->spectrum,
                        *after = heard(meter, ROWS_AHEAD)->spectrum;
    const float complex *old = heard(meter, -3)->spectrum, *older = heard(meter, -4)->spectrum;
    float per_bin[BAND_BINS][BAND_LANES];
#pragma omp simd
    for (size_t k = 0; k < BAND_BINS; k++) {
        const float complex first = times(now[k], conjf(before[k])), second = times(after[k], conjf(now[k]));
        const float complex turn = turn_between(older[k], old[k]);
        const float scale =
            3 / (squared_magnitude(before[k]) + squared_magnitude(now[k]) + squared_magnitude(after[k]) + LEAST_POWER);
        per_bin[k][0] = squared_magnitude(taps[TAP_COMBS + 1][k]);
        per_bin[k][1] = squared_magnitude(taps[TAP_COMBS + 2][k]);
        per_bin[k][2] = squared_magnitude(times(times(old[k], turn), times(turn, turn)) - now[k]);
        per_bin[k][3] = squared_magnitude(taps[TAP_COMBS][k]);
        per_bin[k][4] = crealf(delay[k]) * squared_magnitude(now[k]);
        per_bin[k][5] = crealf(times(scale * first, conjf(scale * second)));
        per_bin[k][6] = squared_magnitude(taps[TAP_REPEAT][k]);
        per_bin[k][7] = crealf(times(taps[TAP_REPEAT][k], conjf(now[k])));
    }
    bands_pool(&meter->bands, per_bin, per_band);
}

static inline float compared(float log_power, float reference, float least)
{
    return squashed(larger(log_power, least) - larger(reference, least));
}

static inline float log_share(float share)
{
    return squashed(quick_log(share + 0.003F) + 1);
}

VECTORISED static void describe(struct feature_meter *meter, struct pitch_estimate pitch, float (*weighed)[BAND_LANES],
                                const struct repeats *repeats, const struct expectation *expected,
                                struct described_row *restrict described)
{
    const struct heard_row *row = heard(meter, 0), *next = heard(meter, 1), *newest = heard(meter, ROWS_AHEAD);
    const float log_level = logf(described->level), least = log_level - LOG_RANGE, *now = row->log_power;
    const float *floor = meter->rows_tracked ? meter->log_floor : now;
    const float nearness = -logf(1.01F - expected->cosine * expected->cosine);
    const float origin = repeats->lasting ? 1 : repeats->count ? -1 : 0; /* examples deserve more trust */
    const float unsettled = described->muted ? 2 : 2 * expf(-(float)meter->rows_tracked / SETTLING_ROWS);
    float planes[FEATURES][BANDS], (*plane)[BANDS] = planes;
    const float *others[] = {heard(meter, -4)->log_power,
                             heard(meter, -2)->log_power,
                             heard(meter, -1)->log_power,
                             next->log_power,
                             newest->log_power,
                             meter->log_recent,
                             floor};
    for (size_t i = 0; i < COUNT_OF(others); i++, plane++)
        for (size_t b = 0; b < BANDS; b++)
            (*plane)[b] = compared(others[i][b], now[b], least);
    for (const struct heard_row *const *timed = (const struct heard_row *[]){row, next, newest, NULL}; *timed;
         timed++, plane += 3)
        for (size_t b = 0; b < BANDS; b++) {
            plane[0][b] = 3 * (*timed)->centring[b] - 2; /* noise gives two thirds */
            plane[1][b] = 2 * (*timed)->lateness[b];
            plane[2][b] = *timed == next ? 2 * next->drift[b] : log_share((*timed)->surprise[b]);
        }
    for (size_t b = 0; b < BANDS; b++) {
        const float per_power = 1 / (row->power[b] + LEAST_POWER);
        plane[0][b] = (smaller(larger(now[b], least), log_level + LOG_RANGE) - log_level + 4) / 3;
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            plane[1 + i][b] = log_share(weighed[b][i] * per_power);
        plane[5][b] = 2 * pitch.strength * weighed[b][4] * per_power;
        plane[6][b] = 2 * weighed[b][5];
        plane[7][b] = 4 * pitch.strength - 1.5F;
        const float predicted = weighed[b][6] * per_power, shared = weighed[b][7] * per_power;
        plane[8][b] = squashed(quick_log(30 * predicted + 1));
        plane[9][b] = 2 * squashed(2 * shared);
        plane[10][b] = squashed(quick_log(larger(1 - 2 * shared + predicted, 0) + 0.003F));
        plane[11][b] = 3 * expected->explained[b];
        plane[12][b] =
            squashed(4 * quick_log(expected->loudness[b] / loudness_of(row->power[b] + LEAST_POWER) + 0.1F)) + 2;
        plane[13][b] = nearness;
        plane[14][b] = origin * origin * (sqrtf(BANDS) * repeats->mean_shape[b] - 1) * 2;
        plane[15][b] = origin;
        plane[16][b] = unsettled;
#pragma GCC unroll 3
        for (size_t kind = 0; kind < SOURCE_KINDS; kind++)
            plane[17 + kind][b] = 2 * meter->kinds[kind] - 1;
    }
    for (size_t b = 0; b < BANDS; b++)
        for (size_t i = 0; i < FEATURES; i++)
            described->features[b][i] = planes[i][b];
    memcpy(described->power, row->power, sizeof row->power);
}

bool feature_meter_hear(struct feature_meter *meter, struct repeats *repeats, const float complex spectrum[BAND_BINS],
                        struct described_row *described)
{
    meter->rows_heard++;
    struct heard_row *newest = heard(meter, ROWS_AHEAD);
    memcpy(newest->lowest, spectrum, sizeof newest->lowest);
    memcpy(newest->spectrum + LOWEST_BIN, spectrum + LOWEST_BIN, (BAND_BINS - LOWEST_BIN) * sizeof *spectrum);
    measure(meter, newest);
    const float power = vector_dot(newest->power, meter->bands.width, BANDS) / BAND_BINS,
                *amplitudes = meter->amplitudes;
    newest->sounds = power > LEAST_POWER + ROUNDING * squared_magnitude(spectrum[0]);
    described->muted = false;
    for (size_t i = 0; i < ROWS_HEARD; i++)
        described->muted |= !meter->rows[i].sounds;
    if (newest->sounds) {
        meter->amplitudes[meter->rows_sounding++ % LEVEL_ROWS] = sqrtf(power);
        track(meter, described->muted);
        classify(meter, spectrum);
    }
    /* Pauses hardly lower this mean. */
    const float amplitude =
        vector_dot(amplitudes, amplitudes, LEVEL_ROWS) / (vector_sum(amplitudes, LEVEL_ROWS) + LEAST_POWER);
    described->level = amplitude * amplitude + LEAST_POWER;

    const struct pitch_estimate pitch = find_pitch(meter);
    float complex delay[BAND_BINS];
    float weighed[BANDS][BAND_LANES];
    struct expectation expected;
    make_delay(pitch.period_frames, delay);
    memcpy(described->taps[TAP_OWN], heard(meter, 0)->spectrum, sizeof *described->taps);
    memcpy(described->taps[TAP_OWN], heard(meter, 0)->lowest, sizeof newest->lowest);
    for (size_t i = 0; i < COUNT_OF(COMB_PERIODS); i++)
        make_comb(meter, COMB_PERIODS[i] * pitch.period_frames, described->taps[TAP_COMBS + i]);
    repeats_predict(repeats, spectrum, newest->power, described->level, described->taps[TAP_REPEAT], &expected);
    weigh_taps(meter, delay, described->taps, weighed);
    describe(meter, pitch, weighed, repeats, &expected, described);
    return heard(meter, 0)->sounds || heard(meter, 1)->sounds || newest->sounds;
}
