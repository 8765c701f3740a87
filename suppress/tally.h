/* What a run of the suppressor found, in all. */
#ifndef SUPPRESS_TALLY_H
#define SUPPRESS_TALLY_H

#include "core/suppress/detect/indicator.h"

struct tally {
    size_t frames;
    size_t events, kinds;
    struct wells wells; /* empty for a stream */
    char not_kept[512]; /* what the input has besides sound and the output lacks */
    size_t gaps;        /* in a device's sound */
    bool cut_short;     /* the microphone failed, for this cause: */
    struct error cause;
};

#endif
