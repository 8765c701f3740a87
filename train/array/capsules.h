/* Which of a device's channels are plain capsules. The others may be dead, may carry what the device plays, or may be
 * made from the capsules by its own processing; none of those would behave later as it did in the calibration. */
#ifndef TRAIN_ARRAY_CAPSULES_H
#define TRAIN_ARRAY_CAPSULES_H

#include "train/array/clouds.h"

enum channel_role {
    CHANNEL_CAPSULE,
    CHANNEL_UNRELATED, /* it does not hear what the others do, at about the same time */
    CHANNEL_UNSTEADY,  /* its gain is far from theirs, or wanders */
    CHANNEL_MIXED,     /* it is a sum of the others */
    CHANNEL_ROLES,
};

/* Gives a mask of the clouds' channels for each role. At least one is a capsule. */
void capsules_find(const struct array_clouds *clouds, uint32_t roles[CHANNEL_ROLES]);

#endif
