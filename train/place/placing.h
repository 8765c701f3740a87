/* An azimuth for every cloud: its label is checked, sound puts the clouds in order, and the pivots name their places.
 */
#ifndef TRAIN_PLACE_PLACING_H
#define TRAIN_PLACE_PLACING_H

#include "train/cue_trainer.h"
#include "train/place/order.h"

/* As in struct placement. */
struct places {
    struct cloud_place *clouds;
    struct sites sites;
    size_t *site_of;
    bool on_circle;
    size_t circles;   /* that differ in distance or elevation */
    bool array_heard; /* the labels were also compared with the directions that an array hears */
    struct map map;
};

/* Places the clouds of each circle along it. If the metric has no separations, only the pivots get a place. If the
 * takes are a walk, the array's trainer is asked instead. If there are no pivots at all, the azimuths only
 * measure the way along the clouds, and must not be shown. */
bool places_find(struct pool *pool, const struct corpus *corpus, const struct cue_metric *metric,
                 struct suspects *suspects, struct places *places, struct error *err);

#endif
