/* The small recurrent network that shares each band of a row out between speech, transients and steady noise.
 *
 * A summary of all bands feeds a memory of the past and, where the sound is there in full, one of the future (gated
 * recurrent units; Cho and others, 2014). These give each band a few hints. Three layers, the same for all bands, then
 * weigh a band's hints against its own features and what the dictionary recalls. fit/suppress/ fits the weights.
 * Nothing allocates, and no library is called. */
#ifndef CORE_SUPPRESS_ESTIMATE_NETWORK_H
#define CORE_SUPPRESS_ESTIMATE_NETWORK_H

#include "core/suppress/estimate/dictionary.h"

enum { SUMMARY_SIZE = 128, PAST_SIZE = 128, FUTURE_SIZE = 64 };

/* What the network knows at a row. Start from {0}. */
struct network_state {
    float summary[SUMMARY_SIZE];
    float past[PAST_SIZE];
    float future[FUTURE_SIZE]; /* stays 0 in a stream */
};

/* Per band, from 0 to 1. Music counts as speech. */
struct shares {
    float speech[BANDS], transient[BANDS];
    float treble; /* the transient's share of the top bands, which stands for that of all above them */
};

/* The steps for each row, in this order. The second goes through the rows from last to first, and a stream leaves it
 * out. The memories are updated in place. */
void network_summarise(const struct band_features *features, const struct dictionary *dictionary, float *summary);
void network_foresee(const float *summary, float *future);
void network_decide(struct network_state *state, const struct band_features *features,
                    const struct dictionary *dictionary, struct shares *shares);

#endif
