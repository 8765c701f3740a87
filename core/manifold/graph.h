/* The sparse, symmetric graph on which diffusion runs. The usual order of work:
 *
 *     nearest_among -> graph_from_neighbours -> kernel_apply -> diffusion_map_build or markov_step
 */
#ifndef CORE_MANIFOLD_GRAPH_H
#define CORE_MANIFOLD_GRAPH_H

#include "core/manifold/neighbours.h"

/* Node i's edges are first[i] to first[i + 1] - 1, in the three arrays below. The first leads to i itself. */
struct graph {
    size_t nodes;
    size_t *first;
    uint32_t *to;
    float *squared_distance;
    float *weight; /* the kernel K; 1 until a kernel is applied */
};

/* Joins two nodes if either lists the other, at the least distance given. A node that lists itself gains no edge. */
bool graph_from_neighbours(struct pool *pool, const struct neighbours *neighbours, struct graph *graph,
                           struct error *err);

/* The parts between which no edge of positive weight runs. */
struct components {
    size_t count;
    uint32_t *of_node; /* numbered in the order of their first nodes */
    uint32_t *order;   /* all nodes, part by part, breadth first from an end of each: neighbours lie close in it */
};

bool graph_components(struct pool *pool, const struct graph *graph, struct components *components, struct error *err);

#endif
