/* The intrinsic distances between clouds (the review, eq. 5), which a cue measures from their sound alone. */
#ifndef TRAIN_PLACE_SEPARATION_H
#define TRAIN_PLACE_SEPARATION_H

#include <stdbool.h>
#include <stddef.h>

/* Nats. Less than this is within what the clouds of a large sweep reach by chance. */
#define SEPARATION_LEAST_EVIDENCE 6

struct separation {
    float length_m, variance_m2;
    float evidence; /* nats, that the two are near each other at all */
};

struct separations {
    size_t clouds;
    struct separation *pairs; /* clouds x clouds; all 0 from a cloud to itself */
    bool to_scale; /* the room rings, so that lengths are true; without that they are only roughly in proportion */
};

static inline struct separation separation_between(const struct separations *separations, size_t one, size_t other)
{
    return separations->pairs[one * separations->clouds + other];
}

#endif
