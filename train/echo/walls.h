/* Tells which tracks are walls' own echoes. No shape of room is assumed.
 *
 * The test of a wall is that it mirrors other walls' images to places from which an echo is heard too. Beats between
 * two echoes fail it, and so does every track while the circle's size or place is wrong. */
#ifndef TRAIN_ECHO_WALLS_H
#define TRAIN_ECHO_WALLS_H

#include "train/echo/sweep.h"

/* From walls to mirrors: the walls mirror each other's images, and the sweep says which of those can be heard. */

/* Replaces the room's mirrors by all that its walls make in up to most_bounces and that the sweep supports. Leaves
 * their peaks, and no others, claimed. */
void lattice_grow(struct echo_sweep *sweep, struct echo_room *room, size_t most_bounces);

/* Moves the walls and the circles together, so that all the mirrors' echoes meet their peaks. The mirrors follow. */
bool lattice_adjust(struct echo_sweep *sweep, struct echo_room *room, struct error *err);

/* Moves the sweep's one circle to where most such echoes are heard, with a radius between the two given. */
void walls_find_circle(struct echo_sweep *sweep, const struct echo_tracks *tracks, float least_m, float most_m);

/* Gives an empty room its walls, and their mirrors of few bounces. A level circle cannot tell up from down, so the
 * nearest level surface is taken to be below. */
bool walls_find(struct echo_sweep *sweep, const struct echo_tracks *tracks, struct echo_room *room, struct error *err);

/* The mirror that has a track, taken to be below the circle. False if the track is too short. */
bool walls_mirror_of(const struct echo_sweep *sweep, const struct echo_track *track, float mirror_m[3]);

#endif
