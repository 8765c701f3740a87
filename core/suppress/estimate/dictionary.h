/* Rows of the transients that are known, from examples or from the sound itself. Where speech hides some bands of a
 * transient, the rows that match it in the others tell what is hidden. Start from {0}. Nothing allocates.
 * fit/suppress/network.py has the twins of dictionary_recognise and dictionary_recall. */
#ifndef CORE_SUPPRESS_ESTIMATE_DICTIONARY_H
#define CORE_SUPPRESS_ESTIMATE_DICTIONARY_H

#include "core/suppress/estimate/features.h"

enum {
    DICTIONARY_ROWS = 256,
    RECOGNITION_SIZE = BANDS + 2,
    RECALL_FEATURES = 3,
};

struct dictionary {
    float shapes[BANDS][DICTIONARY_ROWS]; /* a column for each row: its loudness per band, as a unit vector */
    float shape_sum[BANDS];
    size_t count;
    size_t lasting;    /* so many of the first rows come from examples and are never replaced; fewer than all */
    size_t next;       /* the place of the next row */
    bool nearest_only; /* recall the best match, and not a mean */
};

/* Takes a row's power per band. In a full dictionary it replaces the oldest. */
void dictionary_add(struct dictionary *dictionary, const float *power);

/* RECOGNITION_SIZE values: the mean shape, how like some row the rise is, and the rows' origin. All are 0 if
 * nothing is known. */
void dictionary_recognise(const struct dictionary *dictionary, const float *rise, float *recognition);

/* One step of the non-local filter (the NL paper, eq. 20) from a new row into the dictionary, as the review extends a
 * graph to a new point (eq. 8). share is a first guess at the transient's share of each band's power. Gives the
 * filtered transient relative to that power, how well it matches, and the origin. All are 0 if nothing is known. */
void dictionary_recall(const struct dictionary *dictionary, const float *power, const float *share,
                       float recalled[RECALL_FEATURES][BANDS]);

#endif
