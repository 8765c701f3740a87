/* A level sweep does not show how high each capsule is, but the room's reverberation does: between capsules that are d
 * apart it has the coherence sinc(k d). */
#ifndef TRAIN_ARRAY_HEIGHTS_H
#define TRAIN_ARRAY_HEIGHTS_H

#include "train/array/geometry.h"

/* Gives a flat model, which has been fitted to the sightings, the heights that the clouds plainly show, if any. All of
 * them may have the wrong sign. */
bool heights_find(const struct array_clouds *clouds, const struct sighting *sightings, size_t count, float shell,
                  struct array_model *model, struct error *err);

#endif
