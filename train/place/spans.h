/* The stretches of the chains from one pivot to the next, and whether their labels agree with their lengths. */
#ifndef TRAIN_PLACE_SPANS_H
#define TRAIN_PLACE_SPANS_H

#include "train/place/chains.h"

/* What the spans have in common. The caller sets the first two members; spans_measure, the rest. */
struct spans {
    const struct separations *separations;
    double *label_deg; /* per cloud: NaN unless it is a pivot whose label is believed */
    size_t count;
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
struct span span_from(const struct spans *spans, const struct chain *chain, size_t place);

/* The span that ends at a pivot's place. */
struct span span_until(const struct spans *spans, const struct chain *chain, size_t place);

static inline bool span_exists(struct span span)
{
    return span.to < span.chain->count;
}

static inline struct span span_next(const struct spans *spans, struct span span)
{
    return span_from(spans, span.chain, span.to);
}

double span_deg(const struct spans *spans, struct span span);
double span_m(struct span span);

/* By how much the labels exceed what the length suggests, the shorter way round. */
double span_excess_deg(const struct spans *spans, struct span span);

bool span_agrees(const struct spans *spans, struct span span);

/* It does not agree, although its clouds are as surely neighbours as most. */
bool span_is_contradicted(const struct spans *spans, struct span span);

/* Whether there is a span next to it, and each such agrees. Where the map itself has folded, many in a row do not. */
bool span_has_sound_neighbours(const struct spans *spans, struct span span);

/* Turns each chain so that its labels rise, makes a ring start and end at the same pivot, and finds what the spans have
 * in common. scratch has room for a number per cloud. Fails if the pivots leave the direction open. */
bool spans_measure(struct spans *spans, struct chains *chains, double *scratch, struct error *err);

/* Undoes the folds that only the pivots can show. Where a room is nearly symmetric about the microphone, the clouds at
 * two wide steps can sound more like each other's mirror images than like their own neighbours. The spans through such
 * links disagree with their labels, so those links are doubted until new chains agree with all pivots. If none do, it
 * is a label that is wrong, and the measured spans and chains stay as they are. */
bool spans_unfold(struct pool *pool, struct spans *spans, struct chains *chains, double *scratch, struct error *err);

#endif
