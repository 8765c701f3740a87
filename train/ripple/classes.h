/* The local classes (the review, eq. 8): a Gaussian every fraction of a step along the calibration. */
#ifndef TRAIN_RIPPLE_CLASSES_H
#define TRAIN_RIPPLE_CLASSES_H

#include "train/ripple/gaussian_process.h"

/* An even measure of the way along a sweep.
 *
 * Sound changes with the distance that the loudspeaker moves, and not with its azimuth. On an arm the two go together.
 * Along a row of measured places they do not, and a degree may be three times as long at one end as in the middle. */

struct warp {
    const struct sites *sites;
    struct sites even; /* the same sites over the same arc, with their gaps in proportion to their lengths */
};

/* Borrows the sites. Where the separations tell little, the gaps stay as they are. */
bool warp_fit(struct pool *pool, const struct sites *sites, const struct separations *separations, struct warp *warp,
              struct error *err);

/* How the ripple varies along a sweep. The Gaussian processes are over the warp's even sites. */
struct ripple_field {
    const struct clouds *clouds;
    struct warp warp;
    struct gaussian_process gps[CELLS]; /* for each of the clouds' cells */
};

/* A model that lacks only what cross-validation finds. The calibration's clouds are the field's sites. */
bool classes_build(struct pool *pool, const struct ripple_field *field, const struct calibration *calibration,
                   struct ripple_model *model, struct error *err);

/* Fills the model's class means, energies and variances from some of the field's even sites. */
void classes_interpolate(const struct ripple_field *field, const struct sites *even, struct ripple_model *model);

#endif
