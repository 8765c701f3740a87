/* From a sweep to the room that it was made in. */
#ifndef TRAIN_ECHO_SURVEY_H
#define TRAIN_ECHO_SURVEY_H

#include "train/echo/sweep.h"

enum { SURVEY_LEAST_ROWS = 12 };

/* Finds the walls and mirrors, and moves the sweep's circles to where they prove to be. Each circle comes with the
 * radius that was recorded, or 0; the first has at least SURVEY_LEAST_ROWS. What cross-validation decides is left at 0,
 * but that a room with walls is taken to reach off its circle. A room without echoes has no mirrors, which is no
 * failure. */
bool survey_room(struct echo_sweep *sweep, struct echo_room *room, struct error *err);

#endif
