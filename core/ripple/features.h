/* A spectrum as a vector, cut into cells.
 *
 * The cosine transform of a band of the spectrum sorts it by the delay of the echoes that shaped it. A cell is one
 * range of delays in one band. Within a cell the coefficients are close to independent and alike: in their noise, and
 * in how fast they change with direction. Stored models depend on this layout. */
#ifndef CORE_RIPPLE_FEATURES_H
#define CORE_RIPPLE_FEATURES_H

#include "core/ripple/spectrum.h"

enum { FEATURES = 1512, CELLS = 72, CELL_MOST_WIDTH = 72 };

/* The speed of sound may differ from the calibration's by this share either way: about 9 K. */
#define FEATURES_MOST_STRETCH 0.015

struct cell {
    size_t first, width; /* among the features; a few of these belong to no cell */
    double centre_hz, top_hz;
    bool of_ripple; /* or else of the outline */
    size_t delay;   /* 0 for the earliest echoes */
};

/* The ripple's cells come first, and those of each curve in the order of their bands. */
struct cell features_cell(size_t index);

/* The transforms' tables. */
struct features;

struct features *features_create(struct error *err);
void features_destroy(struct features *features);

/* Reads the spectrum at 1 + stretch times each frequency, which undoes that rise in the speed of sound. Fills at least
 * the first count of the FEATURES values. Does not allocate. */
void features_extract(const struct features *features, const struct spectrum *spectrum, double stretch, size_t count,
                      float *values);

#endif
