/* What changes the outline besides direction: the source's own colour, which adds a smooth curve, and hiss, which
 * fills its troughs. Only start allocates. */
#ifndef CORE_RIPPLE_COLOUR_H
#define CORE_RIPPLE_COLOUR_H

#include "core/ripple/observation.h"

enum { COLOUR_COSINES = 8, COLOUR_HISSES = 3 };

/* Curves in a model's dimensions, from the outline's first on. A colour is their sum with standard normal weights. */
struct colours {
    struct matrix cosines;
    struct matrix hisses; /* COLOUR_HISSES rows for each class */
};

/* Does nothing for a room with echoes, whose ripple no colour can imitate. */
void colours_start(struct colours *colours, struct pool *pool, const struct ripple_model *model,
                   const struct features *features);

/* Finds the colour, of size times the usual, that best explains how the sound differs from a class, and fills the
 * squared length of what is then left in each cell of the outline. Returns the nats that this freedom costs. */
float colours_take_out(const struct colours *colours, const struct observation *observation, size_t class_index,
                       float size, float *residuals);

#endif
