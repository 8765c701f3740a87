/* The diffusion map of the calibrated clouds (the review, eqs. 1 to 3), which the locator extends to new sound. */
#ifndef TRAIN_PLACE_MAP_H
#define TRAIN_PLACE_MAP_H

#include "core/ripple/model.h"
#include "train/place/sites.h"

/* Fills the calibration's eigenvalues, scale curve and clouds' coordinates, and the classes' coordinates and sigmas. */
bool chart_draw(struct pool *pool, const struct sites *sites, struct calibration *calibration,
                struct ripple_model *model, struct error *err);

#endif
