/* One channel's way into the models and out again: windows become rows of loudness per band, and the models' rows
 * of speech and transient become the gain on a window. Only enhancer_create allocates. */
#ifndef CORE_SUPPRESS_ESTIMATE_ENHANCER_H
#define CORE_SUPPRESS_ESTIMATE_ENHANCER_H

#include "core/signal/nmf.h"
#include "core/suppress/estimate/noise.h"
#include "core/suppress/estimate/omlsa.h"
#include "core/suppress/framing.h"

/* Loudnesses do not quite add, so that of the stationary noise enters the fit reduced to this share. */
#define STATIONARY_SHARE 0.5F

struct enhancer {
    struct framing framing;
    struct bands bands;
    struct stft *stft;
    struct noise noise;
    struct omlsa omlsa;
    float band_weight[MODEL_BINS];
    float *power, *speech, *transient;
    float complex *spectrum;
    bool unbounded; /* the input has passed full scale, as floats can */
    struct pool pool;
};

struct enhancer *enhancer_create(int rate_hz, enum noise_tuning tuning, struct error *err);
void enhancer_destroy(struct enhancer *enhancer);

/* Loudness is a band's power, compressed so that a loud band does not rule the fit, and weighted by its width.
 * The powers are per bin, up to model_bins. */
void enhancer_loudness(const struct enhancer *enhancer, const float *power, float *loudness);
void enhancer_power(const struct enhancer *enhancer, const float *loudness, float *power);

/* What is left of one loudness when the power of another is taken out of it. */
float loudness_without(float loudness, float other);

/* Lets the noise tracker hear the next window, and leaves its periodogram in enhancer->power. */
void enhancer_listen(struct enhancer *enhancer, const float *window);

/* The loudness of the window last heard, and the stationary noise's share. */
void enhancer_row(const struct enhancer *enhancer, float *observed, float *stationary);

/* The transient's share of the power in the top quarter of the models' band, in a row of a fit. What stands out of the
 * noise above that band is shared in the same way. */
float enhancer_treble_share(const struct enhancer *enhancer, const struct fit *fit, size_t row);

/* Adds the enhanced window to sum, by the fit's row for it. fit is NULL if no transient reaches the window. */
void enhancer_apply(struct enhancer *enhancer, const float *window, const struct fit *fit, size_t row,
                    float treble_share, float *sum);

/* The next enhanced sample, kept under full scale unless the original had reached it. */
float enhancer_limit(struct enhancer *enhancer, float enhanced, float original);

#endif
