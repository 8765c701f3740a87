/* Whether the channels are in the model's order, and the right way up. Each way in which they might not be is tried on
 * the snapshots that the model explains badly. Nothing here allocates. */
#ifndef CORE_ARRAY_ORDER_H
#define CORE_ARRAY_ORDER_H

#include "core/array/search.h"

enum { ORDER_MOST_HYPOTHESES = 64 };

/* Channel m is what came in as from[m]. */
struct miswiring {
    uint8_t from[ARRAY_MOST_CHANNELS];
    uint32_t inverted; /* a mask of the channels */
    float nats;        /* for it, against a healthy device */
};

struct order_test {
    struct miswiring hypotheses[ORDER_MOST_HYPOTHESES];
    size_t count;
    double rest_s; /* until the next test. The caller counts it down */

    bool doubted;      /* a fault may be the cause, and the snapshot is not to be believed */
    bool disordered;   /* the channels are in another order */
    uint32_t inverted; /* a mask of the model's capsules: this one alone is upside down */
};

/* This comes first, and again after any change to the channels. */
void order_test_restart(struct order_test *test, const struct steering *steering);

/* Takes each snapshot, with the best match that the model has for it. */
void order_test(struct order_test *test, const struct array_search *search, const struct snapshot *snapshot,
                const struct array_match *match);

#endif
