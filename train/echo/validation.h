/* Whether a room supports the echo cue. Whole stretches of the sweep are left out, the room is surveyed from the rest,
 * and takes from the stretches are searched for as if they were talkers. */
#ifndef TRAIN_ECHO_VALIDATION_H
#define TRAIN_ECHO_VALIDATION_H

#include "train/echo/sweep.h"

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
