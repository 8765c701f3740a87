/* What a run of the suppressor found, in all. */
#ifndef SUPPRESS_TALLY_H
#define SUPPRESS_TALLY_H

#include "core/error.h"

#include <stddef.h>

struct event_tally {
    size_t frames;
    size_t events, kinds;
    size_t transients;        /* fewer than the events, where several channels hear the same one */
    char not_kept[512];       /* what the input has besides sound and the output lacks */
    double spoken_examples_s; /* that was left out of them */
    size_t gaps;              /* in a device's sound */
    bool cut_short;           /* the microphone failed, for this cause: */
    struct error cause;
};

#endif
