/* The bands in which the suppressor measures and decides: triangles that overlap by half, from 62 Hz to 8 kHz. They are
 * single bins up to 700 Hz and about a semitone apart above. */
#ifndef CORE_SUPPRESS_BANDS_H
#define CORE_SUPPRESS_BANDS_H

#include <stddef.h>

enum {
    BANDS = 64,
    BAND_BINS = 257, /* up to 8 kHz, 31.25 Hz apart */
    LOWEST_BIN = 2,  /* that counts; those under it would bring in any constant offset */
};

struct bands {
    size_t centre[BANDS];
    float width[BANDS];     /* the sum of a band's weights */
    float upper[BAND_BINS]; /* of a bin: its weight in the band above it */
};

void bands_init(struct bands *bands);

/* Each band's weighted mean. */
void bands_pool(const struct bands *bands, const float *per_bin, float *per_band);

/* Interpolates between the bands' centres. */
void bands_spread(const struct bands *bands, const float *per_band, float *per_bin);

#endif
