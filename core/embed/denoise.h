/* The filters, applied to an embedding's own points or to new ones. */
#ifndef CORE_EMBED_DENOISE_H
#define CORE_EMBED_DENOISE_H

#include "core/embed/embedding.h"

/* Each filters points in place. */

/* The NL paper's filter: steps of the walk on the points' own graph. It needs no map. */
bool denoise_by_walk(const struct embedding *embedding, size_t steps, struct matrix points, struct error *err);

/* The review's eqs. 10 to 12: steps of the walk on the graph of diffusion distances. psi holds the points'
 * eigenvectors, and is overwritten. */
bool denoise_by_diffusion_distance(const struct embedding *embedding, struct matrix psi, size_t steps,
                                   struct matrix points, struct error *err);

/* The review's eq. 13: the nodes' coordinates, expanded in the eigenvectors and evaluated at psi. */
bool denoise_by_eigenvectors(const struct embedding *embedding, struct matrix psi, struct matrix points,
                             struct error *err);

#endif
