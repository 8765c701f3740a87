/* A level sweep does not show how high each capsule is, but the room's reverberation does: between capsules that are d
 * apart it has the coherence sinc(k d). */
#ifndef TRAIN_ARRAY_HEIGHTS_H
#define TRAIN_ARRAY_HEIGHTS_H

#include "train/array/geometry.h"

/* Gives a flat model, whose steering has been fitted to the sightings, the heights that the clouds plainly show, if
 * any. All of them may have the wrong sign. */
void heights_find(const struct array_clouds *clouds, const struct sighting *sightings, size_t count, float shell,
                  const struct steering *steering, struct geometry *geometry);

#endif
