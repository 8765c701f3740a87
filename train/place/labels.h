/* One robust least-squares fit of the pivots' azimuths, to their labels and to what the sound says of their distances.
 *
 * Each constraint says how far apart two pivots are, and costs Student's log density of its residual. The fit starts at
 * the labels, and takes on one hypothesis after another while that lowers the cost by more than its prior:
 *
 *     a label is wrong         one pivot moves; its constraints were outliers
 *     the turntable slipped    all pivots after a gap move; the constraints across it had a step
 *     the room is symmetric    a likeness may be that of a mirror image
 *
 * Nothing in the sound tells which side of a slip is right, so that is refused unless it is slight. */
#ifndef TRAIN_PLACE_LABELS_H
#define TRAIN_PLACE_LABELS_H

#include "train/cue_trainer.h"

#define USUAL_ARM_M 2
#define LEAST_SLIP_DEG 1.4 /* less does little harm, and an arm or a room may be as uneven */

/* Clouds at one distance and elevation, numbered among themselves. */
struct circle_of_clouds {
    size_t count;
    struct corpus_cloud *clouds;
    struct separations separations; /* of no clouds if the takes give none */
    struct chains chains;           /* none then */
    struct cloud_place *heard;      /* by an array; NaN if none does */
    double *label_deg;              /* NaN unless the cloud is a pivot whose label is believed */
    size_t *members;                /* their numbers in the corpus */
};

/* A stretch of a chain from one believed pivot to the next, with other clouds between them. */
struct span {
    const struct chain *chain;
    size_t from, to;  /* places, as for chain_at */
    size_t weakest;   /* the place before its least likely link */
    double turn_deg;  /* from the first label to the second */
    double heard_deg; /* its length at the rate of the others */
    double error;     /* the deviation of the logarithm of its length */
    bool agrees;
};

struct label_fit {
    struct span *spans; /* chain by chain, in order */
    size_t span_count;
    double deg_per_m;      /* NaN if too few neighbours sound alike to tell */
    double rate_error;     /* the deviation of the logarithm of a span's degrees per metre */
    double slip_sigma_deg; /* what slight slips add to every azimuth's sigma */
};

/* Makes each label that the sound contradicts NaN, and names slight slips among the suspects. If a false link has
 * folded a chain, it finds the chains again. Fails, with what to do, if the labels cannot be mended. */
bool labels_fit(struct pool *pool, struct circle_of_clouds *circle, struct suspects *suspects, struct label_fit *result,
                struct error *err);

#endif
