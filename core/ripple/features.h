/* A spectrum as a vector, cut into cells.
 *
 * The cosine transform of a band of the spectrum sorts it by the delay of the echoes that shaped it. A cell is one
 * range of delays in one band. Within a cell the coefficients are close to independent and alike: in their noise, and
 * in how fast they change with direction. Stored models depend on this layout. */
#ifndef CORE_RIPPLE_FEATURES_H
#define CORE_RIPPLE_FEATURES_H

#include "core/ripple/spectrum.h"

enum { FEATURES = 1512, CELLS = 72, OUTLINE_CELLS = 16, RIPPLE_DELAYS = 4, CELL_MOST_WIDTH = 72 };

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

/* Of echoes later than 28 ms, which only a room gives, and which have crossed it more than once. */
static inline bool features_cell_is_late(struct cell cell)
{
    return cell.delay >= 2;
}

/* Reads the spectrum at 1 + stretch times each frequency, which undoes that rise in the speed of sound. Fills at least
 * the first count of the FEATURES values. Does not allocate. */
void features_extract(const struct spectrum *spectrum, double stretch, size_t count, float *values);

/* Changes the outline's values as white noise would that has this share of the sound's power. */
void features_add_hiss(float share, float *values);

/* The way back, for the ripple alone: fills the SPECTRUM_BINS of a pattern that has these FEATURES values. */
void features_pattern(const float *values, double stretch, float *pattern);

#endif
