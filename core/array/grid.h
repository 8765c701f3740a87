/* A coarse grid of directions over the half sphere, with their responses at hand, from which the search sets out. */
#ifndef CORE_ARRAY_GRID_H
#define CORE_ARRAY_GRID_H

#include "core/array/response.h"

enum { GRID_PLACES = 192 };

struct grid {
    size_t channels;
    struct direction directions[GRID_PLACES];
    size_t level_places; /* the first so many lie evenly round the plane, from 0 degrees */
    float *responses;
};

bool grid_build(struct pool *pool, const struct array_model *model, struct grid *grid, struct error *err);

/* A tally at any azimuth in the plane. */
float grid_level_tally(const struct grid *grid, const float *tally, double azimuth_deg);

/* A vote's odds at each place. x holds the channels' real parts and then their imaginary parts. */
void grid_odds(const struct grid *grid, size_t bin, const float *x, float *odds);

#endif
