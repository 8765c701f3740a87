/* Which of a device's channels are plain microphones. The others may be dead, may carry what the device plays, or may
 * be made from the microphones by its own processing; none of those would behave later as it did in the calibration. */
#ifndef TRAIN_ARRAY_TRUST_H
#define TRAIN_ARRAY_TRUST_H

#include "core/array/delays.h"
#include "train/array/clouds.h"

enum channel_verdict {
    CHANNEL_TRUSTED,
    CHANNEL_UNRELATED, /* it does not hear what the others do, at about the same time */
    CHANNEL_UNSTEADY,  /* its gain is far from theirs, or wanders */
    CHANNEL_MIXED,     /* it is a sum of the others */
    CHANNEL_VERDICTS,
};

/* A verdict for each of the clouds' channels. At least one is trusted. */
bool trust_judge(const struct correlator *correlator, const struct array_cloud *clouds, size_t count,
                 enum channel_verdict *verdicts, struct error *err);

#endif
