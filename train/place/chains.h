/* Clouds put in order along the arc by a diffusion map of their intrinsic distances, without their labels. */
#ifndef TRAIN_PLACE_CHAINS_H
#define TRAIN_PLACE_CHAINS_H

#include "core/memory.h"
#include "train/place/separation.h"

#include <stdint.h>

struct link {
    size_t cloud;
    double along_m;
};

/* Clouds that sound connects. An unbroken sweep is one chain; a circle is cut open at its weakest place. */
struct chain {
    struct link *links; /* by rising along_m, with room for one more */
    size_t count;
    double round_m; /* the length all the way round if its ends meet, or else 0 */
};

struct chains {
    struct chain *chains; /* each cloud is in exactly one */
    size_t count;
};

/* doubts are as for edges_choose. */
bool chains_find(struct pool *pool, const struct separations *separations, const uint8_t *doubts, struct chains *chains,
                 struct error *err);

/* Puts links in the opposite order, and leaves them as they are otherwise. */
void chain_reverse(struct link *links, size_t count);

#endif
