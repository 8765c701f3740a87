/* Numbers for the kinds of transient that hold from block to block, and from channel to channel. Start from {0}. */
#ifndef CORE_SUPPRESS_DETECT_CATALOGUE_H
#define CORE_SUPPRESS_DETECT_CATALOGUE_H

#include "core/suppress/block.h"

enum { CATALOGUE_SIZE = 32 };

struct catalogue {
    size_t count;
    float patterns[CATALOGUE_SIZE][SHAPE_SIZE]; /* each kind's mean, when it was first met */
};

/* Replaces the block's own kinds by the numbers of the known ones that they resemble, or by new numbers. Once the
 * catalogue is full, the nearest will do. */
void catalogue_number(struct catalogue *catalogue, struct findings findings);

#endif
