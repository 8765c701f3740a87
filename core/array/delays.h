/* When the direct sound reaches each channel, by the phase transform (Knapp and Carter 1976). */
#ifndef CORE_ARRAY_DELAYS_H
#define CORE_ARRAY_DELAYS_H

#include "core/array/cross_spectra.h"

#define DELAY_LONGEST_S 0.002 /* between two capsules: 0.7 m */

struct cloud_delays {
    float delay_s[ARRAY_MOST_CHANNELS]; /* of mean 0 */
    float clarity;                      /* how well they explain the cross-spectra: 0 to 1 */
};

/* Sums a cross-spectrum at each of many lags. */
struct correlator {
    struct matrix waves; /* a row for each lag: the bins' cosines and then their sines */
};

/* For delays up to longest_s, which is at most DELAY_LONGEST_S. */
bool correlator_create(struct pool *pool, double longest_s, struct correlator *correlator, struct error *err);

/* The delay of channel i behind channel j, for i > j. Returns the mean coherence at that delay, over the lowest bins.
 */
float delay_of_pair(const struct correlator *correlator, struct cross_spectra cross, size_t i, size_t j, size_t bins,
                    float *delay_s);

struct cloud_delays delays_of_cloud(const struct correlator *correlator, struct cross_spectra cross, size_t bins);

#endif
