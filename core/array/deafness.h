/* Whether a capsule has died since the calibration. */
#ifndef CORE_ARRAY_DEAFNESS_H
#define CORE_ARRAY_DEAFNESS_H

#include "core/array/model.h"

/* Blocks of sound, counted by what they show. */
struct deafness {
    uint32_t hearing[ARRAY_MOST_CHANNELS]; /* in which a capsule heard what another did */
    uint32_t deaf[ARRAY_MOST_CHANNELS];    /* in which it clearly did not */
};

/* Counts one block, given its cross-spectra. */
void deafness_add(struct deafness *deafness, const struct array_model *model, struct cross_spectra block);

/* The channel that has been deaf since an earlier count, or -1. */
int deafness_channel(const struct deafness *now, const struct deafness *earlier, size_t channels);

#endif
