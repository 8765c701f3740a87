/* The stretches of the chains from one pivot to the next, and whether their labels agree with their lengths. */
#ifndef TRAIN_PLACE_SPANS_H
#define TRAIN_PLACE_SPANS_H

#include "train/place/chains.h"

/* The caller sets the first two members; spans_survey, the rest. */
struct survey {
    const struct separations *separations;
    double *label_deg; /* per cloud: NaN unless it is a pivot whose label is believed */
    size_t spans;
    double deg_per_m;
    double rate_error;           /* the deviation of the spans' logarithms of that; 0 if they are too few to tell */
    double tolerance, slack_deg; /* what is put down to noise: in that logarithm, or else in degrees */
    double usual_evidence;       /* of a span's weakest link */
    bool mostly_agrees;
};

struct span {
    const struct chain *chain;
    size_t from, to; /* places in the chain */
};

/* The first span that starts at or after a place. If there is none, span_exists is false of the result. */
struct span span_from(const struct survey *survey, const struct chain *chain, size_t place);

/* The span that ends at a pivot's place. */
struct span span_until(const struct survey *survey, const struct chain *chain, size_t place);

static inline bool span_exists(struct span span)
{
    return span.to < span.chain->count;
}

static inline struct span span_next(const struct survey *survey, struct span span)
{
    return span_from(survey, span.chain, span.to);
}

double span_deg(const struct survey *survey, struct span span);
double span_m(struct span span);

/* By how much the labels exceed what the length suggests, the shorter way round. */
double span_excess_deg(const struct survey *survey, struct span span);

bool span_agrees(const struct survey *survey, struct span span);

/* It does not agree, although its clouds are as surely neighbours as most. */
bool span_is_contradicted(const struct survey *survey, struct span span);

/* Whether there is a span next to it, and each such agrees. Where the map itself has folded, many in a row do not. */
bool span_has_sound_neighbours(const struct survey *survey, struct span span);

/* Turns each chain so that its labels rise, makes a ring start and end at the same pivot, and finds what the spans have
 * in common. scratch has room for a number per cloud. Fails if the pivots leave the direction open. */
bool spans_survey(struct survey *survey, struct chains *chains, double *scratch, struct error *err);

#endif
