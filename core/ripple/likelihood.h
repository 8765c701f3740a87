/* The evidence that a sound came from a local class (the review, eq. 8).
 *
 * A class is a Gaussian with a variance per cell. Its evidence is the log of the odds that it gives the sound against
 * a stranger, added over the cells. Each cell weighs for itself whether it is as clean as the calibration, holds a
 * fainter copy of the class under noise, or holds nothing of it. So no caller says what kind of sound it has, and a
 * ruined band costs little. Only start allocates. */
#ifndef CORE_RIPPLE_LIKELIHOOD_H
#define CORE_RIPPLE_LIKELIHOOD_H

#include "core/ripple/observation.h"

/* What changes the outline besides direction: the source's own colour, which adds a smooth curve, and hiss, which
 * fills its troughs. */

enum { COLOUR_COSINES = 8, COLOUR_HISSES = 3 };

/* Curves in a model's dimensions, from the outline's first on. A colour is their sum with standard normal weights. */
struct colours {
    struct matrix cosines;
    struct matrix hisses; /* COLOUR_HISSES rows for each class */
};

/* Does nothing for a room with echoes, whose ripple no colour can imitate. */
void colours_start(struct colours *colours, struct pool *pool, const struct ripple_model *model);

/* Finds the colour, of size times the usual, that best explains how the sound differs from a class, and fills the
 * squared length of what is then left in each cell of the outline. Returns the nats that this freedom costs. */
float colours_take_out(const struct colours *colours, const struct observation *observation, size_t class_index,
                       float size, float *residuals);

/* What one sound brings to every class, cell by cell. Its members are private. */
struct likelihood {
    const struct observation *observation;
    struct colours colours;
    float widths[CELLS], signals[CELLS];
    float constants[CELLS];     /* of a clean cell's log density, less those of a stranger's */
    float clean_offsets[CELLS]; /* the same, less the rest of the stranger's */
    float shares[CELLS];        /* of the sound's variance, that a fully known class could explain */
    float mixed_prior;          /* of a ripple whose cells each weigh for themselves */
    float all_clean_prior;      /* of one that is clean throughout, less what any clean stranger would gain by that */
};

void likelihood_start(struct likelihood *likelihood, struct pool *pool, const struct ripple_model *model);

/* Sets the sound, which it borrows and which must not change until the next call. */
void likelihood_observe(struct likelihood *likelihood, const struct observation *observation);

/* In nats. */
float likelihood_evidence(const struct likelihood *likelihood, size_t class_index);

#endif
