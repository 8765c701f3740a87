/* Learns what the capsules' places do not explain: the remainder of their responses, and the sound from everywhere. */
#ifndef TRAIN_ARRAY_RESPONSES_H
#define TRAIN_ARRAY_RESPONSES_H

#include "train/array/geometry.h"

/* The model has its geometry, which has given the sightings their trust. The steering is that model's, and is kept up
 * to date with it. */
bool responses_fit(const struct array_clouds *clouds, const struct sighting *sightings, size_t count,
                   struct array_model *model, struct steering *steering, struct error *err);

/* Adds a a' to a covariance, for the response a to sound from s. */
void responses_add(const struct steering *steering, const float s[3], cpack *covariance);

/* For a model that has all else. */
void responses_find_diffuse(const struct array_clouds *clouds, const struct steering *steering,
                            struct array_model *model);

#endif
