/* How far the model can be trusted in each direction, by cross-validation. */
#ifndef TRAIN_ARRAY_VALIDATION_H
#define TRAIN_ARRAY_VALIDATION_H

#include "train/array/responses.h"

/* Locates each site with a model that was fitted without it, and fills the model's nodes. The sites rise in azimuth,
 * from 0 to 360 degrees. An error is infinite if there was no answer, and NaN if there are too few sites to try. */
bool array_validate(const struct array_site *sites, size_t count, struct array_model *model, float *errors_deg,
                    struct error *err);

#endif
