/* The small recurrent network that finds the speech and the transients in a row.
 *
 * Two layers encode the bands and their pairs. A summary of all pairs feeds a memory of the past and, where the sound
 * is there in full, one of the future. These give each pair some hints. Each pair then has a memory of its own, and two
 * more layers come back to single bands. fit/suppress/network.py is the twin, on which the weights are fitted. Nothing
 * allocates. */
#ifndef CORE_SUPPRESS_NETWORK_H
#define CORE_SUPPRESS_NETWORK_H

#include "core/suppress/features.h"
#include "core/vector.h"

enum {
    PAIRS = BANDS / 2,
    FINE_SIZE = 32,
    COARSE_SIZE = 48,
    SUMMARY_SIZE = 160,
    PAST_UNITS = 160,
    FUTURE_UNITS = 64,
    PAIR_UNITS = 32,
};

/* All three start from {0}. */
struct row_encoding {
    float fine[1 + BANDS + 1][FINE_SIZE]; /* between two bands of zeros */
    float coarse[PAIRS][COARSE_SIZE];
    float summary[SUMMARY_SIZE];
};

struct network_past {
    float cell[PAST_UNITS], hidden[PAST_UNITS];
    float pair_cells[PAIRS][PAIR_UNITS], pair_hidden[PAIRS][PAIR_UNITS];
};

struct network_future {
    float cell[FUTURE_UNITS], hidden[FUTURE_UNITS];
};

/* The speech, or the music, is the sum of the row's taps times their weights. That of TAP_OWN is from 0 to 1. */
struct row_verdict {
    float weights[BANDS][TAPS];
    float transient[BANDS]; /* its share of the power */
};

/* A share that is within a hundredth of all or nothing is taken for that. */
static inline float sure_gain(float share)
{
    return smaller(larger(1.02F * share - 0.01F, 0), 1);
}

/* The steps for each row. The second goes through the rows from last to first; a stream leaves it out, and gives the
 * third zeros for the future's hidden values. */
void network_encode(const struct described_row *row, struct row_encoding *encoding);
void network_foresee(const float summary[SUMMARY_SIZE], struct network_future *future);
void network_decide(const struct row_encoding *encoding, const float future[FUTURE_UNITS], struct network_past *past,
                    struct row_verdict *verdict);

#endif
