/* What the network is told of each band of a row, and the spectra that it may mix into its answer. All features are
 * relative, so that the sound's level does not matter, and nothing is remembered for more than a few seconds.
 * The weights are fitted to exactly these: after a change here, run make constants-suppress. Nothing allocates. */
#ifndef CORE_SUPPRESS_FEATURES_H
#define CORE_SUPPRESS_FEATURES_H

#include "core/kind.h"
#include "core/suppress/repeats.h"

enum {
    ROWS_HEARD = 8, /* that are remembered */
    LEVEL_ROWS = 320,
    FEATURES = 36,
    FEATURE_UNDER_RECENT = 5, /* how far a band is under its mean of the last rows */
};

/* A row's spectrum, and others that tell of the speech in it. A gain alone could not take out the noise between the
 * harmonics of one band, or a transient that shares its bins with the voice. */
enum tap {
    TAP_OWN,
    TAP_COMBS, /* how the sound of two pitch periods ago, of one ago and of one later differs from it */
    TAP_REPEAT = TAP_COMBS + 3, /* the transient, as its repeats predict it */
    TAPS,
};

struct described_row {
    float power[BANDS];
    float features[BANDS][FEATURES];
    float complex taps[TAPS][BAND_BINS];
    float level; /* the sound's mean power in a bin, lately, while there was some */
    bool muted;  /* it or a row near it is silent, so that it tells nothing of the noise */
};

struct heard_row {
    float complex spectrum[BAND_BINS + 1]; /* 0 under LOWEST_BIN and past the end */
    float complex lowest[LOWEST_BIN];
    float complex flattened[BAND_BINS]; /* for finding the pitch */
    float power[BANDS], log_power[BANDS];
    float centring[BANDS], lateness[BANDS]; /* cosine and sine of where in the window the band's energy lies */
    float drift[BANDS];                     /* the sine of how much further its phase has turned than its bins' would */
    float surprise[BANDS];                  /* the share of its power that the two rows before did not foretell */
    bool sounds;
};

struct feature_meter {
    struct stft *correlator; /* borrowed: a rectangle of MODEL_WINDOW frames */
    struct bands bands;
    float complex hop_turn[BAND_BINS]; /* of each bin's phase in a hop */
    struct heard_row rows[ROWS_HEARD]; /* a ring */
    size_t rows_heard, rows_sounding, rows_tracked;
    float amplitudes[LEVEL_ROWS]; /* a ring, of the rows that sound */
    float complex cross_spectrum[BAND_BINS];
    struct kind_classifier classifier;
    float kinds[SOURCE_KINDS]; /* their probabilities, lately */
    float smoothed_power[BANDS], log_floor[BANDS], log_recent[BANDS];
};

/* Differences of logarithms as the network takes them: fine where they are small, and never large. */
static inline float squashed(float difference)
{
    return difference / (2 + 0.25F * fabsf(difference));
}

void feature_meter_init(struct feature_meter *meter, struct stft *correlator);

/* Takes the next row's spectrum, and describes the row ROWS_AHEAD before it. Returns whether there is anything to hear
 * in these. A mute leaves the level and the noise floor as they were. */
bool feature_meter_hear(struct feature_meter *meter, struct repeats *repeats, const float complex spectrum[BAND_BINS],
                        struct described_row *described);

#endif
