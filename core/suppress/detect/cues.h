/* What can be told about an onset from its surroundings alone. Nothing here allocates. */
#ifndef CORE_SUPPRESS_DETECT_CUES_H
#define CORE_SUPPRESS_DETECT_CUES_H

#include "core/suppress/detect/onsets.h"

enum {
    SLICES_SOON = 8,   /* as far ahead as a stream can look before it must act */
    SLICES_AGAIN = 24, /* at its second look, which decides on the rest of the event */
    SLICES_LATER = 70, /* as far as is looked either way where the sound is there in full */
};

/* Fills in all but the frame. slices_after is one of those above. samples points to the slice's centre, with a window
 * before it. */
void cues_describe(struct onset_meter *meter, const float *samples, const float *slice, size_t slices_after,
                   struct onset *onset);

#endif
