/* Places the clouds of a walk: speech from anywhere round a device, of which only a few pivots have a label.
 *
 *     walk_screen -> walk_map -> walk_name -> walk_refine -> walk_judge
 */
#ifndef TRAIN_ARRAY_WALK_WALK_H
#define TRAIN_ARRAY_WALK_WALK_H

#include "core/array/delays.h"
#include "core/manifold/graph.h"

#include <math.h>

struct walk_cloud {
    struct cloud_delays delays;
    double label_deg; /* NaN unless a pivot */

    bool clear;         /* it came from one direction, not far above the plane */
    double phase_deg;   /* round the diffusion map */
    double named_deg;   /* as the map and the pivots have it; NaN if they do not say */
    double azimuth_deg; /* refined; NaN if it is left out */
};

static inline bool walk_cloud_is_pivot(const struct walk_cloud *cloud)
{
    return cloud->clear && !isnan(cloud->label_deg);
}

struct walk_clouds {
    struct walk_cloud *each;
    size_t count, channels;
    bool line;        /* the capsules lie on one, so that the circle folds into an arc */
    double sigma_deg; /* of the error that neighbouring clouds share */
    double misfit;    /* how far the delays lie from those of a round body, as a share of their size */
};

/* Decides which clouds are clear, and whether the capsules lie on a line. Fails if too few clouds or pivots are. */
bool walk_screen(struct walk_clouds *walk, struct error *err);

enum walk_metric { WALK_MAHALANOBIS, WALK_EUCLIDEAN };

/* The diffusion map of the delays, from the sound alone. Gives each cloud its phase, and the graph its kernel. */
bool walk_map(struct pool *pool, struct walk_clouds *walk, enum walk_metric metric, struct graph *graph,
              struct error *err);

/* Turns phases into azimuths between the pivots. Fails if their labels are in another order than their sounds. */
bool walk_name(struct walk_clouds *walk, struct error *err);

/* Fits a body to the clouds and the clouds to the body, in turn, starting from the pivots and the named clouds.
 * Fails if a pivot does not sound like its label. */
bool walk_refine(struct walk_clouds *walk, struct error *err);

/* Fails, with what to do, unless the places can be trusted. */
bool walk_judge(const struct walk_clouds *walk, struct error *err);

/* All the steps. Each cloud needs its delays and its label. If only walk_judge fails, the azimuths are still there. */
bool walk_place(struct pool *pool, struct walk_clouds *walk, struct graph *graph, struct error *err);

#endif
