/* A hum or a fan that was on for part of a sweep, and would otherwise become a direction of its own.
 *
 * A room's late echoes change completely within a few steps. What a longer run of clouds has in common at those delays
 * did not come from the loudspeaker. */
#ifndef TRAIN_RIPPLE_HUM_H
#define TRAIN_RIPPLE_HUM_H

#include "train/place/sites.h"
#include "train/ripple/clouds.h"

/* Where the plainest hum was heard. */
struct hum {
    bool heard;
    double from_deg, to_deg;
};

/* Takes each hum's pattern out of all excerpts, and measures the clouds again. Of the sites it needs only the cloud
 * and the azimuth, and it fills their means. scratch has room for a number per site. */
struct hum hum_remove(struct excerpts *excerpts, struct clouds *clouds, struct sites *sites, double *scratch);

#endif
