/* Numbers for the kinds of transient that hold through a whole recording. Start from {0}. Nothing allocates. */
#ifndef CORE_SUPPRESS_DETECT_CATALOGUE_H
#define CORE_SUPPRESS_DETECT_CATALOGUE_H

#include "core/suppress/detect/events.h"

enum { CATALOGUE_SIZE = 32 };

struct catalogue {
    size_t count;
    float patterns[CATALOGUE_SIZE][PATTERN_SIZE]; /* each kind's mean, when it was first met */
    bool closed;                                  /* no kind is added, and the nearest will do */
};

/* Replaces the events' kinds, which count from 0, by the numbers of the known ones that they resemble, or by new
 * numbers. Once the catalogue is full, the nearest will do. */
void catalogue_number(struct catalogue *catalogue, struct event *events, size_t count);

#endif
