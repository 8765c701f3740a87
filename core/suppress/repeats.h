/* The non-local filter (the NL paper, eqs. 20 and 21), with the alignment that the paper leaves for later.
 *
 * The transients that are known, from examples or from the sound itself, are kept. Wherever the sound rises, those that
 * match it best are lined up with it. The mean of these neighbours' spectra tells what speech hides of it. And a door
 * that is knocked twice rings in nearly the same way, down to the phase, so a weighted sum of their waveforms predicts
 * it. Unlike a gain, taking that prediction away leaves the speech in the same bins whole. Nothing allocates. */
#ifndef CORE_SUPPRESS_REPEATS_H
#define CORE_SUPPRESS_REPEATS_H

#include "core/suppress/framing.h"

#include <stdint.h>

enum {
    MOST_REPEATS = 64,
    REPEAT_ROWS = 20,
    REPEAT_FRAMES = (REPEAT_ROWS + HOPS_PER_WINDOW - 1) * MODEL_HOP,
    NEIGHBOURS = 4,
    FITTED_ROWS = 6, /* the newest, on which the neighbours' weights are fitted */
    SPANS = 8,       /* of bins, each with its own weights */
    SPAN_BINS = BAND_BINS - 1,
};

/* What is kept when there is more to learn than there is room for. */
enum learning {
    LEARN_LATEST,   /* the old fades, as suits an endless stream */
    LEARN_EXAMPLES, /* all has the same chance, and half of the room is left for what is to come */
    LEARN_NOTHING,
};

/* Real and imaginary parts apart, so that sums of products vectorise. */
struct split_spectrum {
    float real[SPAN_BINS], imaginary[SPAN_BINS];
};

struct repeat {
    float samples[REPEAT_FRAMES];
    struct split_spectrum attack;
    float shape[BANDS]; /* the attack's loudness, as a unit vector */
    float loudness;     /* the length of that vector before */
    size_t row;         /* of its peak */
};

struct aligned_repeat {
    const struct repeat *repeat;                /* NULL for none */
    ptrdiff_t start;                            /* of the newest row's window, in its samples */
    struct split_spectrum spectra[FITTED_ROWS]; /* a ring */
    float likeness;                             /* the share of the fitted rows that it explains */
    float scale, cosine;                        /* of its attack's loudness, against the rise that it was found for */
};

struct repeats {
    struct stft *stft, *correlator; /* borrowed: a Hann window and a rectangle of MODEL_WINDOW frames */
    struct bands bands;
    struct repeat known[MOST_REPEATS];
    size_t count;
    size_t lasting; /* so many of the first come from examples, and are never replaced */
    size_t offered; /* since those */
    enum learning learning;
    float mean_shape[BANDS];
    float recent[REPEAT_FRAMES]; /* of the transients alone */
    uint32_t peaks;              /* a bit for each of the last rows */
    size_t rows_heard, rows_learnt;
    struct split_spectrum heard[FITTED_ROWS]; /* rings */
    float weights[FITTED_ROWS][SPAN_BINS];
    float loudness[FITTED_ROWS][BANDS], novelty[FITTED_ROWS];
    struct aligned_repeat neighbours[NEIGHBOURS];
};

/* What is expected of the transient in a row. All is 0 while nothing is known. */
struct expectation {
    float loudness[BANDS];  /* the neighbours' mean */
    float cosine;           /* how like the rise the best of them is */
    float explained[BANDS]; /* the share of the sound about the band that their waveforms explain */
};

/* On memory that is zero. What the teacher knows, if there is one, lasts. */
void repeats_init(struct repeats *repeats, struct stft *stft, struct stft *correlator, const struct repeats *teacher,
                  enum learning learning);

/* Takes over what another knows. An event is never its own neighbour, if both count their rows alike. */
void repeats_copy(struct repeats *repeats, const struct repeats *other);

/* Takes the next row, with its power per band and the sound's level, and predicts the row ROWS_AHEAD before it. */
void repeats_predict(struct repeats *repeats, const float complex spectrum[BAND_BINS], const float power[BANDS],
                     float level, float complex predicted[BAND_BINS], struct expectation *expected);

/* Takes the transients' part of the next row, and whether one of them peaked in the row before. */
void repeats_learn(struct repeats *repeats, const float complex transient[BAND_BINS], bool peaked);

#endif
