/* From a sweep to the room that it was made in. */
#ifndef TRAIN_ECHO_SURVEY_H
#define TRAIN_ECHO_SURVEY_H

#include "train/echo/sweep.h"

enum { SURVEY_LEAST_ROWS = 12 };

/* Finds the walls and mirrors, and moves the sweep's circles to where they prove to be. The first circle has at least
 * SURVEY_LEAST_ROWS. If too few walls are found, or none are wanted, the mirrors are loose and the sweep is cut to that
 * circle. The room's figures from cross-validation are left at 0. A room without echoes is no failure. */
bool survey_room(struct echo_sweep *sweep, bool with_walls, struct echo_room *room, struct error *err);

#endif
