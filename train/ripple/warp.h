/* An even measure of the way along a sweep.
 *
 * Sound changes with the distance that the loudspeaker moves, and not with its azimuth. On an arm the two go together.
 * Along a row of measured places they do not, and a degree may be three times as long at one end as in the middle. */
#ifndef TRAIN_RIPPLE_WARP_H
#define TRAIN_RIPPLE_WARP_H

#include "train/place/order.h"
#include "train/place/sites.h"

struct warp {
    const struct sites *sites;
    struct sites even; /* the same sites over the same arc, with their gaps in proportion to their lengths */
};

/* Borrows the sites. Where the separations tell little, the gaps stay as they are. */
bool warp_fit(struct pool *pool, const struct sites *sites, const struct separations *separations, struct warp *warp,
              struct error *err);

/* Where an azimuth lies among the even sites. */
double warp_even_deg(const struct warp *warp, double azimuth_deg);

/* Even degrees to a degree of azimuth, in the gap after a site or, past an arc's end, in its last gap. */
double warp_slope(const struct warp *warp, long before);

#endif
