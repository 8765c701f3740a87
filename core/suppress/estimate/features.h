/* What the network is told of each band of a row. All of it is relative, so that the sound's level does not matter.
 * The weights are fitted to exactly these features: after a change here, run make constants. Nothing allocates. */
#ifndef CORE_SUPPRESS_ESTIMATE_FEATURES_H
#define CORE_SUPPRESS_ESTIMATE_FEATURES_H

#include "core/suppress/bands.h"

#include <complex.h>
#include <math.h>
#include <stdbool.h>

enum {
    ROWS_AHEAD = 2, /* a row is described once so many more have been heard */
    FEATURES = 20,
    LEADING_FEATURES = 5, /* the first ones, which the network sees for all bands at once */
    ROWS_HEARD = 8,       /* that are remembered */
};

/* A power far under any recording's noise, which keeps ratios finite in digital silence. */
#define LEAST_POWER 1e-15F

struct band_features {
    float power[BANDS];
    float rise[BANDS]; /* the loudness of what the next row adds to the sound of 32 ms before it */
    float values[FEATURES][BANDS];
};

struct heard_row {
    float complex spectrum[BAND_BINS];
    float power[BANDS], log_power[BANDS];
    float centring[BANDS], lateness[BANDS]; /* cosine and sine of where in the window the band's energy lies */
};

struct feature_meter {
    struct bands bands;
    struct heard_row rows[ROWS_HEARD]; /* a ring */
    size_t rows_heard, rows_tracked;
    double level_power, level_amplitude;
    float smoothed_power[BANDS];
    float log_floor[BANDS], log_recent[BANDS], log_usual[BANDS];
};

/* The fourth root of a power: near to what is heard, so that a loud band does not rule a comparison. */
static inline float loudness_of(float power)
{
    return sqrtf(sqrtf(power));
}

/* Differences of logarithms as the network takes them: fine where they are small, and never large. */
static inline float squashed(float difference)
{
    return difference / (2 + 0.25F * fabsf(difference));
}

/* Whether there is nothing to hear in the row or the next. The network passes over such rows, and so comes out of a
 * mute as it went in. */
bool features_are_silent(const struct band_features *features);

/* Near 1 if the row's power lies in held partials, and near 0 for noise. */
float features_steadiness(const struct band_features *features);

void feature_meter_init(struct feature_meter *meter);

/* Takes the next row's spectrum, which may have fewer or more than BAND_BINS bins, and describes the row ROWS_AHEAD
 * before it. A row that is muted, wholly or in part, leaves the level and the noise floor as they were. */
void feature_meter_hear(struct feature_meter *meter, const float complex *spectrum, size_t bins, bool muted,
                        struct band_features *features);

#endif
