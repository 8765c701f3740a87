/* What the array's trainer keeps of each cloud: the covariance of its most direct sound, and the delays that shows. */
#ifndef TRAIN_ARRAY_CLOUDS_H
#define TRAIN_ARRAY_CLOUDS_H

#include "core/array/snapshots.h"

struct array_cloud {
    cpack *covariance; /* each hop of each bin adds x x' / |x|^2 with a weight of at most 1, so a trace counts hops */
    cpack *sudden;     /* the same of the onsets alone, which takes its place if most takes are like speech */
    float lead_m[ARRAY_MOST_CHANNELS]; /* of the direct sound at each channel, with a mean of 0 */
    float clarity;                     /* how well those explain the covariance: 0 to 1 */
};

struct array_clouds {
    struct array_cloud *each;
    size_t count, channels;
    size_t bins;        /* that hear the takes' band; those above have only its leakage */
    cpack *reverberant; /* the same sum over all clouds, of the sound that fills the room */
    bool from_onsets;   /* most takes were like speech, and only their onsets count */

    struct spectra spectra;
    struct stft *correlator;
    cpack *scratch;   /* a covariance */
    long speech_lead; /* takes like speech, less the others */
};

/* For some channels of takes that have take_channels. The pool owns the arrays. */
bool array_clouds_create(struct pool *pool, size_t count, size_t channels, size_t take_channels,
                         struct array_clouds *clouds, struct error *err);

/* Adds the listed channels of a take of interleaved samples at CUE_RATE_HZ. */
void array_clouds_hear(struct array_clouds *clouds, size_t cloud, const float *samples, size_t frames,
                       const size_t *channel);

/* After the last take. */
void array_clouds_settle(struct array_clouds *clouds, double bandwidth_hz);

/* Then keeps the channels whose bits are set, and fills each cloud's leads and clarity. */
void array_clouds_time(struct array_clouds *clouds, uint32_t channels);

/* By how much channel i leads channel j in one cloud, by the phase transform (Knapp and Carter 1976). Returns the mean
 * coherence at that lead, over the lowest bins. */
float array_clouds_time_pair(const struct array_clouds *clouds, size_t cloud, size_t i, size_t j, size_t bins,
                             float *lead_m);

/* Element (i, j) of a covariance of so many channels, in one bin. */
float complex covariance_at(const cpack *covariance, size_t channels, size_t bin, size_t i, size_t j);

/* The rows and columns whose bits are set, written to kept, which may be covariance. Returns how many they are. */
size_t covariance_keep(const cpack *covariance, size_t channels, uint32_t wanted, cpack *kept);

#endif
