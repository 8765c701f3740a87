/* From a sweep to the room that it was made in. */
#ifndef TRAIN_ECHO_SURVEY_H
#define TRAIN_ECHO_SURVEY_H

#include "train/echo/sweep.h"

enum { SURVEY_LEAST_ROWS = 12 };

/* Finds the walls and mirrors, and moves the sweep's circles to where they prove to be. The first circle has at least
 * SURVEY_LEAST_ROWS. If too few walls are found, or none are wanted, the mirrors are loose and the sweep is cut to that
 * circle. The room's figures from cross-validation are left at 0. A room without echoes is no failure. */
bool survey_room(struct echo_sweep *sweep, bool with_walls, struct echo_room *room, struct error *err);

/* Whether a room supports the echo cue. Whole stretches of the sweep are left out, the room is surveyed from the rest,
 * and takes from the stretches are searched for as if they were talkers. */

struct echo_validation {
    size_t asked, found, wrong;
    float errors_deg[ECHO_MOST_ROWS]; /* for each row: NaN if it was not tried, infinite if not answered */
};

/* sweep is as the room's survey left it, and takes has the lags of one take for each of its rows. Sets the room's
 * figures from cross-validation. */
bool echo_validate(const struct echo_sweep *sweep, const struct lags *takes, struct echo_room *room,
                   struct echo_validation *validation, struct error *err);

/* The median of odds_unexplained, at the places of the sweep's own takes. */
float echo_usual_unexplained(const struct echo_sweep *sweep, const struct lags *takes, const struct echo_room *room);

#endif
