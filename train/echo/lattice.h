/* From walls to mirrors: the walls mirror each other's images, and the sweep says which of those can be heard. */
#ifndef TRAIN_ECHO_LATTICE_H
#define TRAIN_ECHO_LATTICE_H

#include "train/echo/sweep.h"

/* Replaces the room's mirrors by all that its walls make in up to most_bounces and that the sweep supports. Leaves
 * their peaks, and no others, claimed. */
void lattice_grow(struct echo_sweep *sweep, struct echo_room *room, size_t most_bounces);

/* Moves the walls and the circles together, so that all the mirrors' echoes meet their peaks. The mirrors follow. */
bool lattice_adjust(struct echo_sweep *sweep, struct echo_room *room, struct error *err);

#endif
