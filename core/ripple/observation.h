/* A sound in a model's terms: its scaled features, and how much of each cell is noise. Nothing here allocates. */
#ifndef CORE_RIPPLE_OBSERVATION_H
#define CORE_RIPPLE_OBSERVATION_H

#include "core/ripple/model.h"

/* It borrows the model and the spectrum, and may be copied. */
struct observation {
    const struct ripple_model *model;
    const struct spectrum *spectrum;
    size_t ripple_end, outline_end; /* the cells of each curve stop here, since the sound has no higher bands */
    double stretch;                 /* at which the spectrum was read */
    float values[RIPPLE_MOST_DIMENSIONS];
    float energies[CELLS];  /* the squared length of each cell's values */
    float noises[CELLS];    /* the variance of each value that a clean sound of this length would have */
    float variances[CELLS]; /* of each value as they stand, drawn a little towards the usual */
};

/* Reads the spectrum at a stretch, as features_extract does. */
void observation_start(struct observation *observation, const struct ripple_model *model,
                       const struct spectrum *spectrum, double bandwidth_hz, double stretch);

/* Keeps only the ripple up to a frequency. */
void observation_narrow(struct observation *observation, double top_hz);

/* Reads it again at another. */
void observation_read(struct observation *observation, double stretch);

/* Takes out what a source at a class explains. Ripples nearly add and outlines do not, so the outline goes too. */
void observation_remove(struct observation *observation, size_t class_index);

/* For each of the model's cells, the product of the values and a class's mean. */
void observation_products(const struct observation *observation, size_t class_index, float *products);

/* The most of a class's pattern that a cell has room for beside its noise, from 0 to 1. */
float observation_depth(const struct observation *observation, size_t cell);

/* A cell's weight in a matched filter. */
static inline float observation_weight(const struct observation *observation, size_t cell)
{
    return observation_depth(observation, cell) / observation->variances[cell];
}

/* Fills the SPECTRUM_BINS of the pattern by which this sound is matched to a class. */
void observation_pattern(const struct observation *observation, size_t class_index, float *pattern);

/* The evidence that white noise from a class's direction should bring, with the band and the length of this sound. It
 * is less between the clouds than at them. */
double observation_expected_nats(const struct observation *observation, size_t class_index);

#endif
