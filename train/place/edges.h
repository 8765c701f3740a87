/* Which clouds are neighbours. Places that mirror each other in a room sound a little alike, and one such false edge
 * folds the map, so edges that the stronger ones contradict are pruned. */
#ifndef TRAIN_PLACE_EDGES_H
#define TRAIN_PLACE_EDGES_H

#include "core/manifold/graph.h"
#include "train/place/separation.h"

/* Nats. The ends of strands are few, so this little will do to join two of them. */
#define EDGES_LEAST_END_EVIDENCE 1

/* Noise cannot mix up clouds that are further apart than this, so such an edge must join two ends. Only such an edge
 * can be false: in a nearly square room a mirror image can sound as near as the cloud across a wide step. */
#define EDGES_LONG_M 0.05F

/* Each part of the graph is an open strand: it neither branches nor closes. Distances are intrinsic, in metres.
 * doubts is NULL, or says for each pair of clouds how often the pivots have spoken against it: it is then tried later.
 */
bool edges_choose(struct pool *pool, const struct separations *separations, const uint8_t *doubts, struct graph *graph,
                  struct error *err);

#endif
