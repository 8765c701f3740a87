/* A quick look at every third class, to tell where the likelihood is worth working out. Only start allocates. */
#ifndef CORE_RIPPLE_SCAN_H
#define CORE_RIPPLE_SCAN_H

#include "core/ripple/likelihood.h"

enum { SCAN_STRIDE = 3, SCAN_BANDS = 5 };

/* Some cells of the scanned classes' means, rounded to bytes so that they stay in the processor's cache. */
struct scan_band {
    size_t first_cell, end_cell;
    size_t width; /* of a row, with its padding */
    int8_t *rows; /* one for each scanned class */
    float *gains; /* one over each row's length */
};

struct scan {
    const struct ripple_model *model;
    size_t count;
    float *scores; /* roughly the evidence for every SCAN_STRIDE-th class, in nats */
    struct scan_band bands[SCAN_BANDS];
};

void scan_start(struct scan *scan, struct pool *pool, const struct ripple_model *model);

/* Scores the classes within reach_deg of one, and gives the others -INFINITY. Scores far under the highest may be too
 * low. Returns the class that scores highest. */
size_t scan_about(struct scan *scan, const struct likelihood *likelihood, size_t class_index, double reach_deg);

static inline size_t scan_everywhere(struct scan *scan, const struct likelihood *likelihood)
{
    return scan_about(scan, likelihood, 0, 720);
}

static inline float scan_score(const struct scan *scan, size_t scanned_class)
{
    return scan->scores[scanned_class / SCAN_STRIDE];
}

/* The highest local maximum that is out of reach of all these classes; false if there is none. */
bool scan_next_summit(const struct scan *scan, const size_t *taken, size_t count, size_t *summit);

/* Keeps only the calibrated classes that are clear of the peak at a class, of its slopes and of its side lobes. */
void scan_keep_strangers(struct scan *scan, size_t class_index);

/* How far on either side of a class its peak goes. */
double scan_reach_deg(const struct ripple_model *model, size_t class_index);

#endif
