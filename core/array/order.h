/* Whether the channels are in the model's order, and the right way up. Each way in which they might not be is tried on
 * the snapshots that the model explains badly. Nothing here allocates. */
#ifndef CORE_ARRAY_ORDER_H
#define CORE_ARRAY_ORDER_H

#include "core/array/search.h"

enum { ORDER_MOST_HYPOTHESES = 64 };

/* Start from {0}, and again after any change to the channels. */
struct order_test {
    float nats[ORDER_MOST_HYPOTHESES]; /* for each fault, against a healthy device */
    double rest_s;                     /* until the next test. The caller counts it down */

    bool doubted;      /* a fault may be the cause, and the snapshot is not to be believed */
    bool disordered;   /* the channels are in another order */
    uint32_t inverted; /* a mask of the model's capsules: this one alone is upside down */
};

/* Takes each snapshot, with the best match that the model has for it. */
void order_test(struct order_test *test, const struct array_search *search, const struct snapshot *snapshot,
                const struct array_match *match);

#endif
