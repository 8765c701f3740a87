/* The short spectra of several channels, a hop at a time, and how sharply each band has just risen. */
#ifndef CORE_ARRAY_SPECTRA_H
#define CORE_ARRAY_SPECTRA_H

#include "core/array/cross_spectra.h"

struct hop {
    uint64_t number;                       /* from 0 since the restart */
    struct channel_spectra spectra, white; /* the second only if there is a whitener */
    float power[ARRAY_BINS];               /* of all channels, averaged over three bins; always positive */
    float onset[ARRAY_BINS]; /* 0 to 1; near 1 where the power is so far above its recent past that the direct sound
                                must outweigh the room's */
};

struct spectra;

/* Makes every allocation. With a whitener, which is borrowed and may be NULL, onsets are those of the whitened power.
 * Those of the plain power favour sound that reaches all capsules at once, which on a small device is most noise. */
struct spectra *spectra_create(const struct channel_list *channels, const struct cross_spectra *whitener,
                               struct error *err);
void spectra_restart(struct spectra *spectra);

/* Takes samples until a hop is complete, and moves samples and frames on. The hop is valid until the next call.
 * Returns NULL when the samples have run out. */
const struct hop *spectra_next(struct spectra *spectra, const float **samples, size_t *frames);

void spectra_destroy(struct spectra *spectra);

#endif
