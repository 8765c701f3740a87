/* The pivots in the order of their labels, and how alike they sound. Indices are as for sites_at. */
#ifndef TRAIN_PLACE_PIVOT_ROW_H
#define TRAIN_PLACE_PIVOT_ROW_H

#include "train/cue_trainer.h"

/* Between the usual neighbours, in nats, for the lack of a likeness to mean something. */
#define FINE_EVIDENCE (3 * SEPARATION_LEAST_EVIDENCE)

/* Of the usual evidence: a weak likeness, and none to speak of. */
#define WEAK_SHARE 0.3
#define MISSING_SHARE 0.1

/* More than an arm misses its angle by. */
#define LEAST_SLIP_DEG 0.75

/* What gaps of about some width are like. */
struct usual_gap {
    double width_deg;
    double evidence; /* 0 if there are too few to tell */
    double deg_per_m;
};

struct pivot_row {
    const struct corpus *corpus;
    const struct cue_metric *metric;
    struct sites pivots;
    struct usual_gap usual; /* the last that was asked for */
    double *scratch;        /* a number for each pivot */
};

struct gap {
    double labelled_deg, heard_deg, heard_sigma_deg;
    double evidence, usual_evidence;
};

struct separation row_separation(const struct pivot_row *row, long one, long other);
double row_apart_deg(const struct pivot_row *row, long from, long to);
const struct corpus_cloud *row_cloud(const struct pivot_row *row, long index);

/* Any width under a step counts as a step. */
struct usual_gap row_usual_gap(struct pivot_row *row, double width_deg);

struct gap row_gap(struct pivot_row *row, long from, long to);

/* Of the pivots that are labelled further than near_deg from one, the most like it; or itself, if none is alike. */
long row_rival_beyond(const struct pivot_row *row, long index, double near_deg);

/* The same beyond a few steps, and its evidence. */
long row_rival(const struct pivot_row *row, long index);
double row_rival_evidence(const struct pivot_row *row, long index);

#endif
