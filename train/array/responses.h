/* Learns what the capsules' places do not explain: the remainder of their responses, and the sound from everywhere. */
#ifndef TRAIN_ARRAY_RESPONSES_H
#define TRAIN_ARRAY_RESPONSES_H

#include "core/array/search.h"
#include "train/array/geometry.h"

/* The model has its geometry, which has given the sightings their trust. */
bool responses_fit(const struct array_clouds *clouds, const struct sighting *sightings, size_t count,
                   struct array_model *model, struct error *err);

/* For a model that has all else. */
bool responses_find_diffuse(const struct array_clouds *clouds, struct array_model *model, struct error *err);

/* Where a model hears a cloud. */
struct array_match responses_locate(const struct array_search *search, const struct array_cloud *cloud);

#endif
