/* The intrinsic distance between clouds (the review, eq. 5), from their sound alone.
 *
 * A band stays alike while the loudspeaker moves less than about half its wavelength. So the bands in which two clouds
 * still agree tell how far apart they are: the high ones to centimetres, the low ones to a metre. */
#ifndef TRAIN_PLACE_SEPARATION_H
#define TRAIN_PLACE_SEPARATION_H

#include "train/ripple/clouds.h"

struct separation {
    float length_m, variance_m2;
    float evidence; /* nats, that the two are near each other at all */
    int doubt;      /* how often the pivots have spoken against it; see folds.h */
};

struct separations {
    size_t clouds;
    struct separation *pairs; /* clouds x clouds */
    bool to_scale; /* the room rings, so that lengths are true; without that they are only roughly in proportion */
};

bool separations_measure(struct pool *pool, const struct clouds *clouds, struct separations *separations,
                         struct error *err);

static inline struct separation separation_between(const struct separations *separations, size_t one, size_t other)
{
    return separations->pairs[one * separations->clouds + other];
}

#endif
