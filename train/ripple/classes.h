/* The local classes (the review, eq. 8): a Gaussian every fraction of a step along the calibration. */
#ifndef TRAIN_RIPPLE_CLASSES_H
#define TRAIN_RIPPLE_CLASSES_H

#include "train/ripple/gaussian_process.h"

struct class_grid {
    double first_deg, spacing_deg;
    size_t count;
};

/* Fine enough for the narrowest coherence. On an arc it goes on past the ends, so that a sound from out there is drawn
 * to a class that is known to be uncalibrated. */
struct class_grid classes_plan(const struct sites *sites, const struct process *processes, size_t cells);

/* Fills the model's class means, energies and variances from these sites, which may be only some of its own. */
void classes_interpolate(const struct sites *sites, const struct process *processes, struct ripple_model *model);

/* Fills the classes' coordinates in the calibration's map, and their sigmas. */
void classes_place(const struct sites *sites, const struct calibration *calibration, struct ripple_model *model);

#endif
